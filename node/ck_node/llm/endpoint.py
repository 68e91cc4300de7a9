"""The one way to the LLM. All that passes is redacted, in both directions, and capped and metered."""

import re
from typing import Any, NamedTuple

from ck_node.llm import wire
from ck_node.llm.meter import Meter
from ck_node.llm.wire import LlmError, Unanswered
from ck_node.machine import settings
from ck_node.machine.settings import Settings
from ck_node.memory.statements import clean
from ck_node.store import Store

BYTES_PER_TOKEN = 3  # errs towards more tokens, for English and for code
FRAMING_TOKENS = 32  # that a chat template adds
MAX_BYTES_PER_TOKEN = 16  # of an answer; a server may ignore `max_tokens`
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.S)


class Answer(NamedTuple):
    text: str
    cut: str  # why it stops short; empty if it is whole


OUT_OF_TOKENS = "the LLM ran out of tokens; raise llm_request_tokens"
_CUTS = {"length": OUT_OF_TOKENS, "content_filter": "the endpoint's content filter stopped the LLM"}


def tokens(text: str) -> int:
    """An estimate: the model's tokenizer is not known here."""
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


class Endpoint:
    def __init__(self, store: Store) -> None:
        self._home, self.meter = store.home, Meter(store)
        # By address and model. OpenAI's reasoning models refuse `temperature` and `max_tokens`, and some other servers
        # ignore `max_completion_tokens`, which took its place. So it is sent only where the old name was refused.
        self._refused: dict[tuple[str, str], frozenset[str]] = {}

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
    ) -> Answer:
        """Raises LlmError. `most_back` and `seconds` only lower the settings; `share` is of the day's cap."""
        chosen, text, day = self.require_on(), clean(text), self.meter.today()
        if tokens(text) > self.room(instructions):
            raise LlmError(f"the request would pass {chosen.llm_request_tokens} tokens; raise llm_request_tokens")
        sent = tokens(instructions) + tokens(text) + FRAMING_TOKENS
        refused = self._refused.get((chosen.llm_url, chosen.llm_model), frozenset())
        if not most_back or most_back > self._most_back() or refused:  # a model's reasoning counts as its answer
            most_back = self._most_back()
        if not self.meter.reserve(day, purpose, sent, most_back, int(share * chosen.llm_daily_tokens)):
            raise LlmError("today's tokens for this are used up; wait for midnight UTC, or raise llm_daily_tokens")
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        request: dict[str, Any] = {"model": chosen.llm_model, "messages": messages}
        request["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] = most_back
        if "temperature" not in refused:
            request["temperature"] = 0
        if schema:
            request["response_format"] = {"type": "json_schema", "json_schema": {"name": purpose, "schema": schema}}
        try:
            limit = max(1, min(seconds or chosen.llm_seconds, chosen.llm_seconds))
            reply = wire.post(chosen.llm_url, chosen.llm_api_key, request, limit)
            whole = _content(reply)
        except LlmError as error:
            refund = not isinstance(error, Unanswered) or bool(error.status)
            self.meter.add(day, purpose, failed=1, input=-sent * refund, output=-most_back * refund)
            if not isinstance(error, Unanswered) or error.named <= refused:
                raise
            self._refused[chosen.llm_url, chosen.llm_model] = refused | error.named
            return self.complete(purpose, instructions, text, schema, most_back, seconds, share)
        answer = whole[: most_back * MAX_BYTES_PER_TOKEN]
        cut = OUT_OF_TOKENS if answer != whole else _CUTS.get(str(reply["choices"][0].get("finish_reason")), "")
        used, back = _usage(reply, "prompt_tokens", sent), _usage(reply, "completion_tokens", tokens(answer))
        self.meter.add(day, purpose, input=used - sent, output=back - most_back)
        return Answer(clean(_THINKING.sub("", answer)), cut)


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
