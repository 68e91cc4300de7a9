"""One request to an OpenAI-compatible endpoint.

`http.client` follows no redirect and knows no proxy, so the text goes to the address in the settings and nowhere
else. An error never repeats the server's words, which may echo the request.
"""

import http.client
import ipaddress
import json
import math
import socket
import threading
import time
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import SplitResult, urlsplit

from ck_node.machine.errors import CkError

CONNECT_SECONDS = 5
MAX_REPLY_BYTES = 1 << 20
MAX_WAIT_SECONDS = 86_400
_ADVICE = {
    3: "redirects are not followed, so set llm_url to the final address",
    400: "check llm_model, and that llm_request_tokens fits its context",
    401: "check llm_api_key",
    403: "check llm_api_key",
    404: "check llm_model, and that llm_url ends in /v1",
    429: "its rate limit or quota is reached",
}


class LlmError(CkError):
    """No answer came."""


class Unanswered(LlmError):
    """The endpoint took the request. `status` is its refusal, or 0 if it may have done the work."""

    def __init__(self, message: str, status: int = 0, wait: int = 0, named: frozenset[str] = frozenset()) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait  # seconds, as the endpoint asked
        self.named = named  # the parameters that its refusal speaks of


def address(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        plain = parts.geturl().isascii() and parts.geturl().isprintable() and " " not in parts.geturl()
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username:
            return parts
    raise LlmError("llm_url must look like http://localhost:11434/v1, with any key in llm_api_key; correct it")


def is_loopback(url: str) -> bool:
    try:
        host = address(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except (LlmError, ValueError):
        return False


def post(url: str, key: str, request: dict[str, Any], seconds: float) -> Any:
    """The decoded reply, within `seconds` in all."""
    parts = address(url)
    if not (key.isascii() and key.isprintable()):
        raise LlmError("llm_api_key holds characters that no key has; correct it")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    target = f"{path}/chat/completions" + f"?{parts.query}" * bool(parts.query)
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    who = f"the LLM at {parts.netloc}"
    with closing(connect(parts.netloc, timeout=min(CONNECT_SECONDS, seconds))) as connection:
        try:
            connection.connect()
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "") or error
            raise LlmError(f"{who} cannot be reached ({cause}); start it, or correct llm_url") from None
        connection.sock.settimeout(seconds)
        deadline = threading.Timer(seconds, _hang_up, [connection.sock])  # a timeout alone lets a reply trickle in
        deadline.daemon = True
        deadline.start()
        try:
            connection.request("POST", target, json.dumps(request).encode(), headers)
            with connection.getresponse() as response:
                if response.status != 200:
                    raise _refusal(who, response)
                return json.loads(response.read(MAX_REPLY_BYTES))
        except (OSError, http.client.HTTPException):
            raise Unanswered(f"{who} gave no answer in {seconds:g} s; see its log, or raise llm_seconds") from None
        except (ValueError, RecursionError):
            raise Unanswered(f"{who} gave an answer that is no JSON, cut short or too long; check llm_url") from None
        finally:
            deadline.cancel()


def _refusal(who: str, response: http.client.HTTPResponse) -> Unanswered:
    status, wait = response.status, _retry_after(response.getheader("Retry-After", ""))
    said = response.read(MAX_REPLY_BYTES) if status == 400 else b""
    named = frozenset(name for name in ("max_tokens", "temperature") if name.encode() in said)
    advice = f"try again in {wait} s" if wait else _ADVICE.get(status) or _ADVICE.get(status // 100, "see its log")
    return Unanswered(f"{who} answered with status {status}; {advice}", status, wait, named)


def _retry_after(header: str) -> int:
    """It holds seconds or a date (RFC 9110, section 10.2.3)."""
    with suppress(ValueError, OverflowError):
        seconds = float(header) if header[:1].isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
        return min(max(math.ceil(seconds), 0), MAX_WAIT_SECONDS)
    return 0


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
