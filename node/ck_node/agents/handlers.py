"""The hooks that mean that a transcript has grown.

They only queue it, for `memory/transcripts.py`.
"""

from dataclasses import replace

from ck_node.agents.adapters import adapters
from ck_node.agents.events import HookEvent, is_path
from ck_node.memory.transcripts import Transcripts


class CaptureHandlers:
    def __init__(self, transcripts: Transcripts) -> None:
        self._transcripts = transcripts

    def on_stop(self, event: HookEvent) -> None:
        self._transcripts.soon(event.job, event.text("last_assistant_message"))

    def on_subagent_stop(self, event: HookEvent) -> None:
        if transcripts := adapters()[event.agent].subagent_transcripts(event.payload):
            self._transcripts.soon(event.job)  # first, for whether the exchange that started it is private
        for subagent, path in transcripts.items():
            if is_path(path):
                self._transcripts.soon(replace(event.job, conversation=subagent, transcript=path))
