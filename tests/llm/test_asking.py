import socket
import threading

import pytest

from ck_node.machine.errors import CkError

QUEUE = "Exports go through a queue"


def test_it_is_off_by_default_and_a_project_cannot_turn_it_on(node, llm):
    (node.state / "config.toml").write_text("")
    (node.project / ".ck-node.toml").write_text(f'llm_url = "{llm.url}/v1"\n')
    node.remember(QUEUE)
    node.call("capture", files=[str(node.transcript(["Never log card numbers."], "off"))])
    assert "no LLM is set" in node.fails("ask", "exports?")
    assert "no LLM is set" in node.call("recall", query="exports", hyde=True)["hyde"]["problem"]
    assert not node.json("llm")["on"] and not llm.requests


def test_ask_cites_only_what_it_was_given_and_sends_no_secret(node, llm):
    queue, other = node.remember(QUEUE, why="requests time out"), node.remember("Logos are teal")
    llm.script = lambda _: f"<think>hm</think>See argv[1].\x1b[2J A queue [{queue[:8]}, deadbeef] [{other[:8]}] [2]."
    question = "why do exports use a queue? DB_PASSWORD=hunter2hunter2"
    result = node.json("ask", question, "-k", 1)

    assert result["answer"] == f"See argv[1].\x1b[2J A queue [{queue[:8]}]."
    assert [thought["id"] for thought in result["cited"]] == [queue] and result["dropped_citations"] == 3
    assert "requests time out" in llm.seen() and "hunter2" not in llm.seen()
    assert (llm.requests[0]["path"], llm.requests[0]["key"]) == ("/v1/chat/completions", "Bearer made-up")
    printed = node.run("ask", question)
    assert QUEUE in printed and "\x1b" not in printed
    assert "made-up" not in node.run("llm", "--json")


def test_hyde_finds_by_the_imagined_answer_and_falls_back(node, llm):
    node.load([{"text": text} for text in (QUEUE, "Invoices are rounded once", "The logo is teal")])
    llm.script = lambda _: "Exports go through a queue."
    question = "how is slowness dealt with?"
    assert QUEUE not in node.recall(question)
    found = node.json("recall", question, "--hyde")
    assert (found["hits"][0]["text"], found["hyde"]) == (QUEUE, {"used": True, "text": f"{QUEUE}."})

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        llm.configure(llm_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        done = node.attempt("recall", "invoices", "--hyde")
    assert done.returncode == 0 and "rounded once" in done.stdout and "without HyDE" in done.stderr


def test_requests_are_capped_and_metered(node, llm):
    node.load([{"text": f"Exports of kind {number} go through a queue. " + "More words. " * 30} for number in range(8)])
    before = node.call("llm")["used_today"]
    llm.configure(llm_request_tokens=600, llm_daily_tokens=before + 610)
    assert 0 < len(node.call("ask", question="exports queue")["given"]) < 8
    assert llm.requests[0]["max_tokens"] == 150 and node.call("llm")["used_today"] == before + 120
    with pytest.raises(CkError, match="llm_daily_tokens"):
        node.call("ask", question="exports queue")
    assert len(llm.requests) == 1 and f"{before + 120} of {before + 610} today" in node.run("llm")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(307, "redirects are not followed"), (401, "llm_api_key"), (b"<html>", "no JSON"), (b"[]", "no chat completion")],
)
def test_a_bad_answer_is_one_line_and_no_redirect_is_followed(node, llm, answer, cause):
    node.remember(QUEUE)
    llm.script = lambda _: answer
    with pytest.raises(CkError, match=cause):
        node.call("ask", question="exports")
    assert len(llm.requests) == 1


def test_a_silent_endpoint_is_given_up(node, llm):
    node.remember(QUEUE)
    ended = threading.Event()
    llm.script = lambda _: ended.wait() and None
    llm.configure(llm_seconds=1)
    result = node.call("recall", query="exports", hyde=True)
    ended.set()
    assert result["hits"] and "no answer in 1 s" in result["hyde"]["problem"]


def test_no_proxy_is_used(machine, llm):
    other = machine("b", init=False, llm_url=f"{llm.url}/v1")
    other.env |= {"http_proxy": llm.url, "HTTP_PROXY": llm.url, "no_proxy": "", "NO_PROXY": ""}
    other.call("recall", query="exports", hyde=True)
    assert [request["path"] for request in llm.requests] == ["/v1/chat/completions"]  # a proxy gets a whole URL


def test_local_thoughts_go_only_to_an_endpoint_known_to_be_on_this_machine(node, llm):
    node.remember(QUEUE)
    node.remember("Exports from my laptop use the okapi queue", audience="local")
    llm.configure(llm_url=llm.url.replace("127.0.0.1", "127.1"))  # the same server, by a name that is not vouched for
    assert node.call("ask", question="exports queue")["withheld"] == 1 and "okapi" not in llm.seen()
    llm.configure()
    assert node.call("ask", question="exports queue")["withheld"] == 0 and "okapi" in llm.seen()


def test_a_reasoning_model_gets_the_parameters_that_it_takes_and_a_cut_answer_says_so(node, llm):
    def reasoning(request):
        for name in ("max_tokens", "temperature"):
            if name in request:
                return 400, {}, {"error": {"message": f"Unsupported parameter: '{name}'", "param": name}}
        return 200, {}, {"choices": [{"message": {"content": "They go through a"}, "finish_reason": "length"}]}

    node.remember(QUEUE)
    llm.configure(llm_model="reasoning")
    llm.script = reasoning
    assert "llm_request_tokens" in node.call("ask", question="exports")["cut"]
    assert len(llm.requests) == 3 and llm.requests[-1]["max_completion_tokens"] == 1000
    assert "cut short" in node.run("ask", "exports") and len(llm.requests) == 4


@pytest.mark.parametrize(("header", "advice"), [("90", "in 90 s"), ("Fri, 01 Jan 2100 00:00:00 GMT", "in 86400 s")])
def test_a_rate_limit_says_when_to_try_again(node, llm, header, advice):
    node.remember(QUEUE)
    llm.script = lambda _: (429, {"Retry-After": header}, {})
    with pytest.raises(CkError, match=advice):
        node.call("ask", question="exports")
