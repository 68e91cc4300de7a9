"""The files and symbols that a text names."""

import re

MOST_MENTIONS = 12  # of each sort
LONGEST_NAME_CHARS = 200

_SUFFIXES = (
    "astro bash c cc cfg cjs clj cmake conf cpp cs csproj css csv dart env erl ex exs go gradle graphql h hpp hs html "
    "ini ipynb java js json jsonc jsonl jsx kt kts lock lua md mdx mjs mod nix php prisma properties proto ps1 py pyi "
    "rb rs rst scala scss sh sql svelte swift tf toml ts tsx txt vue xml yaml yml zig"
)
_FILE = re.compile(
    rf"(?:.*/)?(?:[^/]*[^/.]\.(?:{'|'.join(_SUFFIXES.split())})|Dockerfile|Makefile|Gemfile|Justfile|go\.sum"
    r"|\.(?:env(?:\.\w+)?|\w+ignore|\w+rc|gitattributes|editorconfig))"
)
_NO_FILE = re.compile(
    r"(?:node|next|nuxt|vue|react|three|d3|express|chart|nest|ember|alpine)\.js|(?:process|import\.meta)\.env", re.I
)
_URL = re.compile(r"\b[a-z]{2,10}://\S+")
# Web frameworks name routes `app/(shop)/[id]/+page.svelte`. A script without spaces would run into the name.
_PATH = re.compile(
    r"(?:\b[A-Z]:)?(?:[A-Za-z0-9À-ÖØ-öø-ԯ_.~@/\\-]|(?<![\w+])[+$](?=[a-z])|(?<=/)\([\w.-]{1,40}\)(?=/)"
    r"|\[{1,2}[\w.-]{1,40}\]{1,2}(?=/|\.\w))+"
)
_NAME = re.compile(r"(?<![\w./-])[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)*(?![\w/-])(\()?", re.ASCII)
_CODE_LIKE = re.compile(r"[a-z0-9]_[a-z]|[A-Z0-9]_[A-Z]|::|^[a-z]{2,}[A-Z][a-z]|[A-Z][a-z]+[A-Z][a-z]+[A-Z][a-z]")
_QUOTED = re.compile(r"`([\w.:]+)(?:\([^`]{0,100}\))?`")


def mentions(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """(files, symbols), in order of first mention. A plain or capitalised word is a symbol only in backticks."""
    text = _URL.sub(" ", text)
    paths = (match[0].rstrip(".").replace("\\", "/").removeprefix("./") for match in _PATH.finditer(text))
    files = [p for p in paths if len(p) <= LONGEST_NAME_CHARS and _FILE.fullmatch(p) and not _NO_FILE.fullmatch(p)]
    quoted = set(_QUOTED.findall(text))
    symbols = []
    for match in _NAME.finditer(text):
        name = match[0].removesuffix("(")
        if not 2 < len(name) <= LONGEST_NAME_CHARS or _FILE.fullmatch(name):
            continue
        if name in quoted or text.startswith("()", match.end() - 1) or _CODE_LIKE.search(name):
            symbols.append(name)
    return tuple(dict.fromkeys(files))[:MOST_MENTIONS], tuple(dict.fromkeys(symbols))[:MOST_MENTIONS]
