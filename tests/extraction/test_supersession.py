import shutil

import pytest

from ck_extraction.supersession import Judge, Verdict, lexical_verdict
from ck_models.runtime import WEIGHTS
from ck_models.supersession import LABELS, CrossEncoder

CHANGES = [
    ("Sessions live in Postgres.", "We keep sessions in Redis."),
    ("The request timeout is 30 s.", "The request timeout is 60 s."),
    ("The API timeout is 30 s", "Raised the API timeout to 60 s"),
    ("We use MySQL for orders", "We use Postgres for orders"),
    ("We use MySQL for orders", "Switched orders from MySQL to Postgres"),
    ("We use Mocha for unit tests.", "Switched the unit tests from Mocha to Ava."),
    ("The audit log is encrypted.", "The audit log is not encrypted."),
    ("Call `sendDigest` to mail the summary.", "Renamed `sendDigest` to `mailSummary`."),
    ("Switched the unit tests from Mocha to Ava.", "We use Mocha for unit tests."),
    ("We bundle with Parcel.", "parcel keeps choking, go with esbuild"),
    ("Never use jsdom.", "jsdom is ok from now on"),
    ("任务队列用 Celery。", "celery 太重了，改用 dramatiq"),
    ("ジョブには Celery を使う。", "celery はやめて dramatiq にしよう"),
    ("작업 큐는 Celery를 쓴다.", "celery 말고 dramatiq로 바꾸자"),
    ("Für die Jobs verwenden wir Celery.", "celery ist zu schwer, wir wechseln zu dramatiq"),
    ("Usamos Celery para las tareas.", "celery pesa demasiado, cambiemos a dramatiq"),
    ("Usamos o Celery para as tarefas.", "o celery é pesado demais, vamos trocar pelo dramatiq"),
]
BOTH_TRUE = [
    ("The request timeout in staging is 30 s.", "The request timeout in production is 60 s."),
    ("The read timeout is 30 s.", "The write timeout is 60 s."),
    ("The billing service stores its data in Postgres.", "The search service stores its data in Redis."),
    ("Sessions live in Postgres.", "Sessions expire after a week."),
    ("We use MySQL for orders", "We use Postgres for analytics"),
    ("We bundle with Parcel.", "parcel printed a warning, have a look"),
    ("Never use jsdom.", "happy-dom is ok from now on"),
    ("超时时间是 30 秒", "重试间隔是 60 秒"),
]


@pytest.fixture(scope="module")
def judge():
    judge = Judge.load()
    assert (judge.name, judge.problem) == ("cross-encoder", None)
    return judge


def link_weights(folder, but):
    for path in WEIGHTS.iterdir():
        if path.name != but:
            (folder / path.name).symlink_to(path)


def relation(judge, older, newer):
    return judge.compare([(older, newer)])[0].relation


@pytest.mark.parametrize(("older", "newer"), CHANGES)
def test_a_change_replaces(judge, older, newer):
    assert relation(judge, older, newer) == "replaces"


@pytest.mark.parametrize(("older", "newer"), BOTH_TRUE)
def test_another_scope_or_aspect_is_left_alone(judge, older, newer):
    assert relation(judge, older, newer) in {"unrelated", "unsure"}


def test_a_rewording_restates(judge):
    assert relation(judge, "The request timeout is 30 s.", "Request timeout: 30 s") == "restates"


def test_added_detail_refines(judge):
    older = "Reports are cached in Redis."
    assert relation(judge, older, "Reports are cached in Redis, keyed by tenant, because they are slow.") == "refines"


def test_different_words_with_one_gloss_are_never_merged(judge):
    assert relation(judge, "文档用韩语写。", "文档用日语写。") != "restates"


def test_a_new_number_is_never_merged_away(judge):
    assert relation(judge, "The request timeout is thirty seconds.", "The request timeout is 30 seconds.") != "restates"


def test_a_verdict_does_not_depend_on_the_other_pairs(judge):
    pairs = CHANGES + BOTH_TRUE
    assert judge.compare(pairs) == [judge.compare([pair])[0] for pair in pairs]
    assert judge.compare([]) == []


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Таймаут запроса равен 30 секундам.", "Таймаут запроса равен 60 секундам."),
        ("The timeout is 30 s. " + "It is so. " * 40, "The timeout is 60 s. " + "It is so. " * 40),
        ("It is so. " * 5000 + "Use tabs.", "It is so. " * 5000 + "Use spaces."),
    ],
    ids=["russian", "long", "differs past the end"],
)
def test_text_that_the_model_cannot_read_is_at_most_linked(judge, older, newer):
    assert relation(judge, older, newer) in {"unrelated", "unsure"}


@pytest.mark.parametrize("odd", ["", " ", "\ud800", "\x00", "[SEP]", "[CLS] [PAD]", "##"])
def test_odd_text_hides_nothing(judge, odd):
    assert relation(judge, "Sessions live in Postgres.", odd) != "replaces"
    assert relation(judge, odd, "Sessions live in Postgres.") != "restates"
    assert judge.problem is None


@pytest.mark.parametrize("content", [None, b"", b"not a model"])
@pytest.mark.parametrize("name", ["supersession.onnx", "pieces.json", "pieces.npy", "supersession-glosses.json"])
def test_without_its_model_the_judge_says_why_and_replaces_nothing(tmp_path, name, content):
    link_weights(tmp_path, but=name)
    if content is not None:
        (tmp_path / name).write_bytes(content)
    judge = Judge.load(tmp_path)
    assert judge.name == "lexical"
    assert name in judge.problem
    assert {verdict.relation for verdict in judge.compare(CHANGES + BOTH_TRUE)} == {"unsure", "unrelated"}


def test_a_model_that_fails_to_run_gives_way_to_the_lexical_judge(tmp_path):
    link_weights(tmp_path, but="supersession.onnx")
    shutil.copy(WEIGHTS / "reranker.onnx", tmp_path / "supersession.onnx")
    judge = Judge.load(tmp_path)
    assert judge.compare(CHANGES) == [lexical_verdict(*pair) for pair in CHANGES]
    assert judge.name == "lexical"
    assert "supersession.onnx" in judge.problem


def test_the_lexical_judge_merges_only_the_same_words_and_signs():
    assert lexical_verdict("Use `uv` here.", "use uv  here") == Verdict("restates", 1.0)
    assert lexical_verdict("Alert when load > 3", "Alert when load < 3").relation == "unsure"
    assert lexical_verdict("The core is in C", "The core is in C++").relation == "unsure"
    assert lexical_verdict("a calls b", "b calls a").relation == "unsure"


@pytest.mark.parametrize(("backward", "stated"), [(0.9, "replaces"), (0.4, "finishes")])
def test_what_is_stated_replaces_on_less_certainty_only_if_both_orders_agree(judge, monkeypatch, backward, stated):
    def probabilities(_, older, newer):
        replaces = 0.9 if older < newer else backward
        return dict.fromkeys(LABELS, 0.0) | {"replaces": replaces, "unrelated": 1 - replaces}

    monkeypatch.setattr(CrossEncoder, "probabilities", probabilities)
    (verdict,) = Judge(judge._model).compare([("Apples are kept in crates.", "Pears are kept in bags.")])
    assert (verdict.relation, verdict.if_stated) == ("finishes", stated)  # which ends only a passing state
