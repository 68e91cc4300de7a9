"""The one way to the LLM. All that passes is redacted, in both directions, and capped and metered."""

import re
from typing import Any

from ck_node import settings
from ck_node.llm import wire
from ck_node.llm.meter import Meter
from ck_node.llm.wire import LlmError, Unanswered
from ck_node.memory.stating import clean
from ck_node.settings import Settings
from ck_node.store.store import Store

BYTES_PER_TOKEN = 3  # errs towards more tokens, for English and for code
FRAMING_TOKENS = 32  # that a chat template adds
MAX_BYTES_PER_TOKEN = 16  # of an answer; a server may ignore `max_tokens`
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.S)


def tokens(text: str) -> int:
    """An estimate: the model's tokenizer is not known here."""
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


class Endpoint:
    def __init__(self, store: Store) -> None:
        self._home, self.meter = store.home, Meter(store)

    @property
    def settings(self) -> Settings:
        """The user's own, never a project's."""
        return settings.load(self._home)

    @property
    def is_local(self) -> bool:
        """Whether it may see what is meant to stay on this machine."""
        return wire.is_loopback(self.settings.llm_url)

    def require_on(self) -> Settings:
        if not (chosen := self.settings).llm_url:
            raise LlmError(f"no LLM is set; put llm_url and llm_model in {self._home.config}")
        return chosen

    def room(self, instructions: str) -> int:
        """How many tokens of text fit in one request."""
        return self.settings.llm_request_tokens - self._most_back() - tokens(instructions) - FRAMING_TOKENS

    def _most_back(self) -> int:
        return self.settings.llm_request_tokens // 4

    def complete(
        self,
        purpose: str,
        instructions: str,
        text: str,
        schema: dict[str, Any] | None = None,
        most_back: int = 0,
        seconds: int = 0,
        share: float = 1.0,
    ) -> str:
        """Raises LlmError. `most_back` and `seconds` only lower the settings; `share` is of the day's cap."""
        chosen, text, day = self.require_on(), clean(text), self.meter.today()
        if tokens(text) > self.room(instructions):
            raise LlmError(f"the request would pass {chosen.llm_request_tokens} tokens; raise llm_request_tokens")
        sent = tokens(instructions) + tokens(text) + FRAMING_TOKENS
        most_back = min(most_back or self._most_back(), self._most_back())
        if not self.meter.reserve(day, purpose, sent, most_back, int(share * chosen.llm_daily_tokens)):
            raise LlmError("today's tokens for this are used up; wait for midnight UTC, or raise llm_daily_tokens")
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        request = {"model": chosen.llm_model, "messages": messages, "max_tokens": most_back, "temperature": 0}
        if schema:
            request["response_format"] = {"type": "json_schema", "json_schema": {"name": purpose, "schema": schema}}
        try:
            limit = max(1, min(seconds or chosen.llm_seconds, chosen.llm_seconds))
            reply = wire.post(chosen.llm_url, chosen.llm_api_key, request, limit)
            answer = _content(reply)[: most_back * MAX_BYTES_PER_TOKEN]
        except LlmError as error:
            refund = not isinstance(error, Unanswered) or bool(error.status)
            self.meter.add(day, purpose, failed=1, input=-sent * refund, output=-most_back * refund)
            raise
        used, back = _usage(reply, "prompt_tokens", sent), _usage(reply, "completion_tokens", tokens(answer))
        self.meter.add(day, purpose, input=used - sent, output=back - most_back)
        return clean(_THINKING.sub("", answer))


def _content(reply: Any) -> str:
    try:
        content = reply["choices"][0]["message"]["content"]
    except (KeyError, IndexError, TypeError):
        content = 0
    if not isinstance(content, str | None):
        raise Unanswered("the LLM's answer is no chat completion; check that llm_url is an OpenAI-compatible endpoint")
    return content or ""


def _usage(reply: dict[str, Any], name: str, estimate: int) -> int:
    given = reply["usage"].get(name) if isinstance(reply.get("usage"), dict) else None
    return given if type(given) is int and 0 < given < 1 << 24 else estimate
