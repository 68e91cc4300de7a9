import pytest

from ck_node.conversations import commands


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("PORT=3000 MODE='a b' npm start", "PORT=$PORT MODE=$MODE npm start"),
        ('export region="eu \\" west"&&A=b\\ c make run', "export region=$region&&A=$A make run"),
        ('docker run -e "NAME=a b" -eX=1 --env=Y=2 app', "docker run -e NAME=$NAME -eX=$X --env=Y=$Y app"),
        ("KEY=$(cat a b) OTHER=`cat c` ./run --level=3", "KEY=$KEY OTHER=$OTHER ./run --level=3"),
        ("A='cut off here", "A=$A"),
        ("set -gx STAGE blue; setenv ZONE two", "set -gx STAGE $STAGE; setenv ZONE $ZONE"),
        ("cd web\nnpm test", "cd web ; npm test"),
    ],
)
def test_variables_keep_their_names_and_lose_their_values(given, kept):
    assert commands.without_values(given) == kept


@pytest.mark.parametrize(
    ("command", "sort", "ports"),
    [
        ("cd web && PORT=3000 npm run dev", "run", [3000]),
        ("docker run -p 5433:5432 postgres", "run", [5433]),
        ("uv run uvicorn app:api --port 8001", "run", [8001]),
        (".venv/bin/python -m pytest -q 2>&1 | tail", "test", []),
        ("cargo test", "test", []),
        ("grep -r 'pytest; uvicorn' . | head", "look", []),
        ("git commit -m 'Fix pytest'", "", []),
        ("echo a > b", "", []),
    ],
)
def test_what_a_command_is(command, sort, ports):
    sorts = {"look": commands.only_looks, "test": commands.is_test, "run": commands.runs_project}
    assert next((name for name, holds in sorts.items() if holds(command)), "") == sort
    assert commands.ports(command) == ports
