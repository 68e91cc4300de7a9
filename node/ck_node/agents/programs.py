"""What one simple command does: which other commands it starts, and which files it touches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property


class Act(StrEnum):
    CHANGE = "change"
    CREATE = "create"
    DELETE = "delete"
    MOVE = "move"  # away from there
    READ = "read"
    COMMIT = "commit"


@dataclass(frozen=True)
class Run:
    path: str  # of the program, as written
    arguments: tuple[str, ...] = ()
    folder: str = ""  # where `cd` has led, from where the whole command started
    variables: tuple[str, ...] = ()  # NAME=VALUE
    written: tuple[str, ...] = ()  # by redirection
    fed: str = ""  # a here-document, or what `echo` pipes in
    after: str = ""  # the program that pipes into it
    via: tuple[str, ...] = ()  # the wrappers and runners that start it
    remote: bool = False  # on another machine or in a container, so its paths are not ours

    @cached_property
    def program(self) -> str:
        """Without its folder, its Windows suffix, or the version that a runner is asked for."""
        return re.sub(r"\.(?:exe|cmd|bat)$|(?<=\w)@.*", "", re.split(r"[/\\]", self.path)[-1].lower())

    @cached_property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def only_looks(self) -> bool:
        return self.program in _LOOKING


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = _names("ash bash dash fish ksh sh zsh")
PRINTERS = _names("echo printf write-host write-output")
_READERS = _names("bat cat get-content head less more nl strings tail type xxd")
_SEARCHERS = _names("ack ag awk egrep grep jq rg sed select-string")  # their first operand is no file
_LOOKING = _names("cd diff fd file find get-childitem ls man pgrep ps stat test tree wc whereis which [")
_LOOKING |= _READERS | _SEARCHERS | PRINTERS
_REMOVERS = _names("del erase rd remove-item ri rimraf rm rmdir shred trash unlink")
_WRITERS = _names("add-content clear-content new-item ni out-file set-content tee-object")  # of their first operand

_CONTAINER = "-e --env -u --user -w --workdir -v --volume -p --publish --name --network --env-file --entrypoint -f"
# What starts another command: its options that take a value, and how many operands stand before that command.
_WRAPPERS: dict[str, tuple[str, int]] = {
    **dict.fromkeys(("builtin", "busybox", "command", "corepack", "cross-env", "exec", "nohup", "setsid"), ("", 0)),
    **dict.fromkeys(("caffeinate", "stdbuf", "time", "unbuffer", "winpty", "wsl", "xcrun", "xvfb-run"), ("", 0)),
    **dict.fromkeys(("sudo", "doas"), ("-u -g -h -p -D --user --group", 0)),
    **dict.fromkeys(("nice", "ionice", "watch"), ("-n -c --interval", 0)),
    **dict.fromkeys(("timeout", "gtimeout", "flock"), ("-s -k -w --signal --kill-after", 1)),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "bun x"), ("-p --package -w --workspace", 0)),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn dlx", "yarn exec"), ("-F --filter -C --dir --package", 0)),
    **dict.fromkeys(("uv run", "uvx"), ("--with --from -p --python --project --extra --group --env-file --package", 0)),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "pipx run", "pixi run", "rye run"), ("", 0)),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), ("-n --name -p --prefix", 0)),
    **dict.fromkeys(("bundle exec", "composer exec", "mise exec", "asdf exec", "doppler run", "op run"), ("", 0)),
    "env": ("-u -C --unset --chdir", 0),
    "dotenv": ("-e -c -v -f", 0),
    "xargs": ("-I -n -P -L -d -s -E -a", 0),
    "ssh": ("-i -p -o -l -F -J -L -R", 1),
    "kubectl exec": ("-n --namespace -c --container --context", 1),
    **{
        f"{tool} {verb}": (_CONTAINER, 1)
        for tool in ("docker", "podman", "docker compose", "docker-compose")
        for verb in ("exec", "run")
    },
}
_WRAPPING = frozenset(name.split()[0] for name in _WRAPPERS)
_ELSEWHERE = _names("docker docker-compose kubectl podman ssh")
_INTERPRETER = re.compile(r"python[\d.]*|py|node|tsx|ts-node|php|ruby|perl|source|\.")
_GIT_VALUES = _names("-C -c --git-dir --work-tree --namespace")
_ASSIGNMENT = re.compile(r"\w+=")
_IN_PLACE = re.compile(r"-[A-Za-z]*i|--in-place")


def moved(folder: str, to: str) -> str:
    return to if not folder or re.match(r"[/\\~$]|[A-Za-z]:", to) else f"{folder}/{to}"


def unwrapped(run: Run) -> tuple[Run, Run | None]:
    """A run with only its own arguments, and the run that it starts."""
    words = run.arguments
    if run.program == "git":
        return _git(run), None
    if run.program == "find" and (marks := [at for at, word in enumerate(words) if word in ("-exec", "-execdir")]):
        return _split(run, marks[0] + 1)
    if _INTERPRETER.fullmatch(run.program) or run.program in SHELLS:
        at = _past_options(words, 0, _names("-W -X -r --require --import"))
        is_inline = any(re.fullmatch(r"-[a-z]*[cep]|--eval|-", word) for word in words[:at])
        return (run, None) if is_inline else _split(run, at)
    if run.program not in _WRAPPING or (run.program == "command" and words[:1] in (("-v",), ("-V",))):
        return run, None
    for name, (taking, skipped) in _WRAPPERS.items():
        program, *verbs = name.split()
        at, values = 0, _names(taking)
        if program != run.program:
            continue
        for verb in verbs:
            at = _past_options(words, at, values) + 1
            if words[at - 1 : at] != (verb,):
                break
        else:
            for _ in range(skipped):
                at = _past_options(words, at, values) + 1
            return _split(run, _past_options(words, at, values))
    return run, None


def _past_options(words: Sequence[str], at: int, values: frozenset[str]) -> int:
    while at < len(words) and (words[at].startswith("-") or _ASSIGNMENT.match(words[at])):
        at += 1 + (words[at] in values)
    return at


def _split(run: Run, at: int) -> tuple[Run, Run | None]:
    if at >= len(run.arguments):
        return run, None
    own, (path, *rest) = run.arguments[:at], run.arguments[at:]
    return replace(run, arguments=own), replace(
        run,
        path=path,
        arguments=tuple(rest),
        variables=(*run.variables, *filter(_ASSIGNMENT.match, own)),
        via=(*run.via, run.program),
        remote=run.remote or run.program in _ELSEWHERE,
    )


def _git(run: Run) -> Run:
    """With its subcommand first. `-C` moves it, and `-c` counts as a variable."""
    at, folder, variables = _past_options(run.arguments, 0, _GIT_VALUES), run.folder, run.variables
    for option, value in zip(run.arguments[:at], run.arguments[1:], strict=False):
        folder = moved(folder, value) if option == "-C" else folder
        variables += (value,) * (option == "-c")
    return replace(run, arguments=run.arguments[at:] or run.arguments, folder=folder, variables=variables)


def touched(run: Run) -> Iterator[tuple[Act, str]]:
    """The paths as written. What is said to be created may exist already."""
    program, operands = run.program, run.operands
    yield from ((Act.CREATE, path) for path in run.written if not re.match(r"/dev/|&|\d$|\$null", path))
    if run.remote:
        return
    if program == "git" and operands:
        program, operands = f"git {operands[0]}", operands[1:]
    found: dict[Act, Sequence[str]] = {}
    if program in _REMOVERS or (program == "git rm" and "--cached" not in run.arguments):
        found = {Act.DELETE: operands}
    elif program == "find" and "-delete" in run.arguments:  # of some of what the folder holds
        found = {Act.CHANGE: run.arguments[:1]}
    elif program in ("mv", "git mv", "move-item", "move", "rename-item", "ren"):
        found = {Act.MOVE: operands[:-1], Act.CREATE: operands[-1:]}
    elif program in ("cp", "copy-item", "copy", "ln", "rsync"):
        found = {Act.CREATE: operands[-1:]}
    elif program in ("tee", "touch", "mkdir"):
        found = {Act.CREATE: operands}
    elif program in _WRITERS:
        found = {Act.CREATE: option(run, "-path", "-literalpath", "-filepath") or operands[:1]}
    elif program in ("chmod", "chown", "truncate") or (
        program in ("sed", "perl") and any(map(_IN_PLACE.match, run.arguments))
    ):
        found = {Act.CHANGE: operands[1:]}
    elif program == "git restore" and "--staged" not in run.arguments:
        found = {Act.CHANGE: operands}
    elif program == "git checkout" and "--" in run.arguments:
        found = {Act.CHANGE: run.arguments[run.arguments.index("--") + 1 :]}
    elif program == "git add":
        found = {Act.COMMIT: operands}
    elif program in _READERS or program in _SEARCHERS:
        found = {Act.READ: operands[program in _SEARCHERS :]}
    yield from ((act, path) for act, paths in found.items() for path in paths)


def option(run: Run, *names: str) -> list[str]:
    """The values of a cmdlet's parameter."""
    return [value for name, value in zip(run.arguments, run.arguments[1:], strict=False) if name.lower() in names]


def output(run: Run) -> str:
    """The text that it prints or writes, where the command itself holds it."""
    if run.program in PRINTERS:
        return " ".join(run.operands).replace("\\n", "\n")
    if run.program in _WRITERS:
        return "\n".join(option(run, "-value") or run.operands[1:]) or run.fed
    return run.fed if run.program in ("cat", "tee") else ""
