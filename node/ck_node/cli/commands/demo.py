"""The demo."""

import signal
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from ck_node.cli.commands.peers import say_peers
from ck_node.cli.table import argument, command
from ck_node.cli.terminal import Terminal
from ck_node.cli.thoughts import SHORT_ID, say_thought
from ck_node.machine.errors import CkError
from ck_node.machine.rows import Json

QUESTION = "why do exports run in a queue?"  # for the transcript that comes with the demo
SHOWN_THOUGHTS = 6
QUESTION_WORDS = 8
SYNC_SECONDS = 120


@command(
    "demo",
    "Set up",
    "ck-node demo transcript.jsonl",
    argument("transcript", nargs="?", help="a conversation of any supported agent (a short sample)"),
    argument("--ask", default="", metavar="QUESTION", help="what the second machine asks"),
)
def demo(terminal: Terminal, options: Namespace) -> None:
    """Watch one machine recall what another captured. It runs in a temporary folder."""
    from ck_node.demo import machines

    sample = Path(machines.__file__).with_name("transcript.jsonl")
    transcript = terminal.connection.cwd / Path(options.transcript).expanduser() if options.transcript else sample
    if not transcript.is_file():
        raise CkError(f"{transcript} is no file; name a transcript, or give none for the sample")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up then too

    def step(title: str, show: Callable[[], object] = lambda: None) -> None:
        if not terminal.as_json:
            terminal.say((title, "bold"))
            show()
            print(flush=True)

    with machines.two_machines(_encoder(terminal)) as (a, b):
        b.call("join", token=a.call("invite")["token"])
        step("Two daemons, A and B, have paired over mutual TLS on loopback.")

        turns = a.call("capture", files=[str(transcript)])["turns"]
        if not (captured := a.thoughts()):
            raise CkError(
                f"nothing in the {turns} turns of {transcript.name} is worth keeping; try a longer transcript"
            )
        step(
            f"A read {turns} turns, with no LLM, and kept {len(captured)} thoughts:", lambda: _list(terminal, captured)
        )

        deadline = time.monotonic() + SYNC_SECONDS
        while not all(peer["in_sync"] for peer in b.call("peers")["peers"]):
            if time.monotonic() > deadline:
                raise CkError("B did not catch up with A; check that nothing blocks connections on loopback")
            time.sleep(0.05)
        question = options.ask or (_question(captured) if options.transcript else QUESTION)
        hits = b.call("recall", query=question, k=3)["hits"]
        step(f"B, which never saw the transcript, recalls {question!r}:", lambda: _answer(terminal, hits))

        peers = b.call("peers")
        step("B's peers:", lambda: say_peers(terminal, peers))
    result = {"captured": captured, "question": question, "hits": hits, "peers": peers["peers"]}
    terminal.answer(result, lambda _: terminal.say("Both daemons are stopped, and their folder is removed."))


def _encoder(terminal: Terminal) -> str:
    """The user's encoder. It is fetched first, or the two daemons would each start a download and cut it off."""
    from ck_models.encoder import Encoder
    from ck_models.runtime import ModelError
    from ck_node.machine import settings

    given = settings.load(terminal.connection.home)
    try:
        try:
            Encoder.load(given.encoder, download=False)
        except ModelError:
            if not given.download:
                raise
            terminal.note(f"Fetching the encoder {given.encoder}, once, into the Hugging Face cache.")
            Encoder.load(given.encoder, download=True)
    except ModelError as error:
        terminal.note(f"Recall will go by words alone: {error}")
    return given.encoder


def _question(captured: list[Json]) -> str:
    """The opening words of a decision."""
    thought = next((one for one in captured if one["kind"] == "decision"), captured[0])
    return " ".join(thought["text"].split()[:QUESTION_WORDS])


def _list(terminal: Terminal, thoughts: list[Json]) -> None:
    for thought in thoughts[:SHOWN_THOUGHTS]:
        kind = f"  {thought['kind'].replace('_', ' '):<16}"
        terminal.say((thought["id"][:SHORT_ID], "cyan"), (kind, "dim"), " ".join(thought["text"].split()))
    if len(thoughts) > SHOWN_THOUGHTS:
        terminal.say((f"and {len(thoughts) - SHOWN_THOUGHTS} more", "dim"))


def _answer(terminal: Terminal, hits: list[Json]) -> None:
    for hit in hits:
        say_thought(terminal, hit)
    if not hits:
        terminal.say("Memory holds nothing on that.")
