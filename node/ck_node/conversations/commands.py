"""What a shell command tells about a project: whether it tests it or runs it, and on which ports."""

import re

MAX_COMMAND_CHARS = 300

_NAME = r"[A-Za-z_]\w*"
_VALUE = r"""(?:\\.|"(?:\\.|[^"\\])*"?|'[^']*'?|`[^`]*`?|\$\((?:[^()]|\([^()]*\))*\)?|[^\s;&|"'`\\])*"""
_ASSIGNMENT = re.compile(
    rf"""(?P<quote>["'])(?P<quoted>{_NAME})=.*?(?:(?P=quote)|\Z)"""
    rf"|(?:(?<![\w$.?&/-])|(?<= -[eD])|(?<=&&))(?P<name>{_NAME})\+?=(?!=){_VALUE}"
    rf"|(?P<setter>\b(?:setenv|set -[gU]*x[gU]*) )(?P<set>{_NAME}) +{_VALUE}",
    re.DOTALL,
)
_PORT = re.compile(
    r"(?:\b\w*PORT=[\"']?|--port[= ]|--publish[= ]|(?<!\S)-p ?|\b(?:localhost|127\.0\.0\.1|0\.0\.0\.0):"
    r"|\b(?:http\.server|runserver) )([1-9][0-9]{1,4})(?![\w./-])"
)
# What may stand before the program itself.
_START = (
    r"(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|sudo|env|nohup|time|timeout \S+|npx|(?:uv|poetry|pipenv) run|bundle exec"
    r"|\S*python[\d.]*(?: -m)?)\s+)*(?:\S*/)?"
)
_JS = r"(?:npm|pnpm|yarn|bun|deno)(?: run| task)?"
_TESTS = re.compile(
    rf"{_START}(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|playwright test|cargo nextest"
    rf"|(?:{_JS}|cargo|go|make|just|mvn|gradlew?|dotnet|mix|rails|swift|manage\.py) test)\b"
)
_RUNS = re.compile(
    rf"{_START}(?:(?:{_JS}|make|just) (?:dev|start|serve|run|up|build|install|ci|setup|migrate)"
    r"|docker[ -]compose\b[^;&|]* up|(?:docker|podman|cargo|go|dotnet|flask|streamlit) run|fastapi (?:dev|run)"
    r"|uvicorn|gunicorn|hypercorn|vite|next (?:dev|start)|rails s(?:erver)?|http\.server|redis-server|mix phx\.server"
    r"|manage\.py (?:runserver|migrate)|alembic upgrade|(?:uv sync|poetry install|bundle install|pip install -[er])"
    r"|(?:app|main|server|index)\.py|node \S*(?:app|main|server|index)\.[cm]?js)\b"
)
_LOOKS = r"(?:ls|cat|head|tail|grep|rg|find|wc|pwd|cd|echo|which|tree|sed -n|git (?:status|diff|log|show|grep|blame))"
_ONLY_LOOKS = re.compile(rf"\s*(?:{_LOOKS}(?:\s|\Z)|\Z)")


def without_values(command: str) -> str:
    """`PORT=3000 npm start` becomes `PORT=$PORT npm start`."""

    def named(found: re.Match[str]) -> str:
        if found["set"]:
            return f"{found['setter']}{found['set']} ${found['set']}"
        name = found["quoted"] or found["name"]
        return f"{name}=${name}"

    kept = " ".join(_ASSIGNMENT.sub(named, command).replace("\\\n", " ").replace("\n", " ; ").split())
    return kept if len(kept) <= MAX_COMMAND_CHARS else kept[:MAX_COMMAND_CHARS] + "…"


def variables(command: str) -> list[str]:
    return re.findall(r"\$\{?([A-Z_][A-Z0-9_]*)", command)


def ports(command: str) -> list[int]:
    return sorted({port for found in _PORT.findall(command) if (port := int(found)) < 1 << 16})


def is_test(command: str) -> bool:
    return _TESTS.search(command) is not None


def runs_project(command: str) -> bool:
    return _RUNS.search(command) is not None or bool(re.search(r"--port[= ]|\bPORT=", command))


def only_looks(command: str) -> bool:
    """Reading is no step, and a search that finds nothing is no failure."""
    bare = re.sub(r"""'[^']*'|"[^"]*"|2>&1|2> ?/dev/null""", "", command)
    return ">" not in bare and all(_ONLY_LOOKS.match(part) for part in re.split(r"[;&|]", bare))
