"""The whole pipeline on small stores, with the real indexes, encoder and reranker."""

from pathlib import Path

import numpy as np
import pytest

from ck_retrieval.corpus import Item
from ck_retrieval.recall import Recall, load_reranker
from ck_retrieval.subgraph import EXPANDED_THOUGHTS, SEEDS, Search
from ck_retrieval.topics import find_topics
from ck_retrieval.vectors import VectorIndex
from ck_retrieval.words import WordIndex

THOUGHTS = [
    "We use PostgreSQL for orders because we need transactions.",
    "Never log access tokens, even at debug level.",
    "Deploys go out on Tuesdays through the staging cluster.",
    "parseInvoiceRow in billing/csv_reader.py drops rows with a byte order mark.",
    "连接池的大小是二十",
    "部署脚本必须在周二运行",
    "The crash ECONNRESET came from the proxy's 30 second idle timeout.",
    "Indent with tabs in Go files and two spaces elsewhere.",
    "The regression was introduced by commit 9f3ab12c.",
]
UNRELATED = [
    "what is the capital of Peru?",
    "how do I bake sourdough bread",
    "which font does the logo use?",
    "今天天气怎么样",
    "frobnicateWidget",
    "77e01dd4",
    "",
]


class Store:
    def __init__(self, folder, items, encoder=None, reranked=True):
        self.held = [Item(n, item, "decision") if isinstance(item, str) else item for n, item in enumerate(items)]
        self.recall = Recall(WordIndex(folder), None, encoder, load_reranker()[0] if reranked else None)
        self.allowed = np.ones(len(items), bool)
        for item in self.held:
            self.recall.words.put(item.number, ["p"], item.text, new=True)
        if encoder:
            self.embedded = encoder.embed([item.text for item in self.held])
            self.recall.vectors = VectorIndex(encoder.dimension)
            self.recall.vectors.put(range(len(items)), self.embedded)

    def items(self, numbers):
        return [self.held[number] for number in numbers if self.allowed[number]]

    def vectors(self, numbers):
        return self.embedded[list(numbers)]

    def beside(self, item):
        thread = [other.number for other in self.held if item.conversation and other.conversation == item.conversation]
        return tuple(number if number in thread else None for number in (item.number - 1, item.number + 1))

    def rank(self, query, k=5, **options):
        return self.recall.search(query, self, ["p"], self.allowed, k, 0.0, **options)

    def ask(self, query, k=5, **options):
        return [hit.item.number for hit in self.rank(query, k, **options).hits]


@pytest.fixture(params=["whole", "no reranker", "no encoder"])
def store_of(request, tmp_path):
    encoder = None if request.param == "no encoder" else request.getfixturevalue("encoder")
    return lambda items: Store(tmp_path, items, encoder, request.param != "no reranker")


def test_finds_words_identifiers_paths_errors_and_cjk(store_of):
    store = store_of(THOUGHTS)
    wanted = {"why PostgreSQL?": 0, "can I log tokens": 1, "parseInvoiceRow": 3, "csv_reader.py": 3, "连接池": 4}
    wanted |= {"部署脚本什么时候运行": 5, "Error: read ECONNRESET": 6, "9f3ab12": 8}
    assert {query: store.ask(query)[:1] for query in wanted} == {query: [n] for query, n in wanted.items()}


@pytest.mark.parametrize("size", [0, 1, 2, len(THOUGHTS)])
def test_returns_nothing_about_what_it_does_not_hold(store_of, size):
    store = store_of(THOUGHTS[:size])
    assert {query: hits for query in UNRELATED if (hits := store.ask(query))} == {}
    assert store.ask("PostgreSQL") == [0][:size]


@pytest.mark.parametrize("size", [1, len(THOUGHTS)])
def test_finds_by_meaning_alone_in_either_tier(tmp_path, encoder, size):
    store = Store(tmp_path, THOUGHTS[:size], encoder)
    assert store.ask("which database did we pick?")[0] == 0
    store.recall.vectors.put([0], store.embedded[:1], cold=True)
    assert store.ask("which database did we pick?")[0] == 0


@pytest.mark.slow
def test_other_languages_are_found_about_as_well_as_english_is(encoder, monkeypatch):
    """Few of these questions share a word with their answer."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "models" / "train")
    from reranker_labels import tellings

    told, found = tellings(), {}
    for language, telling in told.items():
        store = Store(None, telling.thoughts, encoder)
        for asked in {language, "en"}:
            assert store.ask(told[asked].questions[0])[:1] == [0], (language, asked)
            found[language, asked] = sum(n in store.ask(text, 3) for n, text in enumerate(told[asked].questions))
            assert sum(bool(store.ask(text)) for text in told[asked].unrelated) <= 2, (language, asked)
    assert min(found.values()) >= found["en", "en"] - 3 >= 10, found


def test_words_alone_find_another_language_from_english(tmp_path):
    store = Store(
        tmp_path, ["我们决定用 Redis 做缓存。", "Das Datenbankpasswort liegt im Tresor.", "배포는 화요일에 한다."]
    )
    wanted = {
        "缓存用什么": [0],
        "cache": [0],
        "キャッシュ": [0],
        "database password": [1],
        "배포를": [2],
        "deploys": [2],
    }
    assert {query: store.ask(query) for query in wanted} == wanted


def test_a_reason_brings_in_a_thought_that_shares_nothing_with_the_query(store_of):
    decision = Item(0, "Thumbnails are rendered on upload.", "decision", links=(("because", 1),))
    reason = Item(1, "Our host bills each CPU second at peak hours.", "fact", links=(("because", 0),))
    assert set(store_of([decision, reason, *THOUGHTS]).ask("why are thumbnails rendered on upload?", 2)) == {0, 1}


def test_the_reply_to_a_matching_question_is_found(store_of):
    turns = ["Morning, all.", "Which port does the metrics exporter listen on?", "9464, since last week.", "Thanks."]
    store = store_of([*(Item(n, text, "document", conversation="c") for n, text in enumerate(turns)), *THOUGHTS])
    assert 2 in store.ask("metrics exporter port", 3)


def test_a_thought_and_its_passage_take_one_place(store_of):
    thought = Item(0, "Sessions expire after an hour.", "decision", links=(("source", 1),))
    passage = Item(1, "Sessions expire after an hour. Avatars are cached on disk.", "evidence", links=(("source", 0),))
    store = store_of([thought, passage])
    ranking = store.rank("when do sessions expire?")
    assert [hit.item.number for hit in ranking.hits] == [0]
    assert "place" in ranking.missed(1)
    assert store.ask("where are avatars cached?") == [1]


@pytest.mark.parametrize(("field", "value"), [("pinned", True), ("heat", 12.0), ("uses", 200)])
def test_use_lifts_the_second_of_two_like_answers(store_of, field, value):
    store = store_of(["The cache for images lives in Redis.", "The cache for prices lives in Redis.", *THOUGHTS])
    first, second = store.ask("where does the cache live?", 2)
    setattr(store.held[second], field, value)
    assert store.ask("where does the cache live?", 2) == [second, first]


def test_a_selective_filter_still_finds_its_match(tmp_path):
    store = Store(tmp_path, [*(f"cache note {n}" for n in range(400)), "a much longer remark that mentions the cache"])
    store.allowed[:400] = False
    assert store.ask("cache") == [400]


def test_a_long_answer_is_filled_in_order(tmp_path):
    hits = Store(tmp_path, [f"cache note {n}" for n in range(300)]).rank("cache", 150).hits
    assert len(hits) == 150
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_says_where_an_item_fell_out(tmp_path):
    store = Store(tmp_path, ["cache size", "cache size limit", "cache size, withdrawn", "zebra"])
    store.allowed[2] = False
    ranking = store.rank("cache size", 1)
    hit = ranking.hits[0]
    assert {"words", "meaning", "fused", "pagerank", "use"} <= set(hit.stages)
    assert "hit 1" in ranking.missed(hit.item.number)
    assert "ranked 2" in ranking.missed(1 - hit.item.number)
    assert "filtered" in ranking.missed(2)
    assert "never a candidate" in ranking.missed(3)


def test_a_given_vector_stands_in_for_the_query(tmp_path, encoder):
    store = Store(tmp_path, THOUGHTS, encoder)
    assert store.ask("qqq", vector=store.embedded[7:8])[0] == 7


def test_topics_are_named_and_have_a_centre(tmp_path, encoder):
    texts = [
        f"The database {rest}." for rest in ("needs an index", "schema is migrated", "has replicas", "is backed up")
    ]
    texts += [f"The button {rest}." for rest in ("is blue", "has round corners", "shows a tooltip", "turns grey")]
    store = Store(tmp_path, texts, encoder)
    topics = {topic.name.split(",")[0]: topic for topic in find_topics(range(8), store).topics}
    assert {name: sorted(topic.members) for name, topic in topics.items()} == {
        "database": [0, 1, 2, 3],
        "button": [4, 5, 6, 7],
    }
    cosines = store.embedded[:4] @ store.embedded[:4].sum(axis=0)
    assert topics["database"].central == cosines.argmax()
    assert find_topics([], store).topics == []
    assert [topic.size for topic in find_topics([3], store).topics] == [1]


def test_a_named_author_is_preferred_and_greetings_to_them_are_not(tmp_path, encoder):
    said = [("Bob", f"Thanks, Alice! See you at {hour}, Alice.") for hour in range(80)]
    said += [("Bob", "I adopted a kitten in the spring."), ("Alice", "I adopted a puppy in the spring.")]
    items = [Item(n, text, "document", author) for n, (author, text) in enumerate(said)]
    store = Store(tmp_path, items, encoder)
    assert store.ask("What pet did Alice adopt?")[0] == 81
    assert store.ask("What pet did Bob adopt?")[0] == 80


def test_beginning_by_words_while_the_query_is_embedded_changes_nothing(tmp_path, encoder):
    store = Store(tmp_path, [Item(n, text, "document", conversation="c") for n, text in enumerate(THOUGHTS)], encoder)
    for query in ("which database holds the orders?", "when do deploys go out"):
        hits = store.rank(query).hits
        assert hits
        assert hits == store.rank(query, vector=encoder.embed([query])).hits


@pytest.mark.parametrize(("kind", "candidates"), [("decision", SEEDS + EXPANDED_THOUGHTS), ("document", 3 * SEEDS)])
def test_dialogue_gets_more_seeds_and_neighbours_than_thoughts(tmp_path, kind, candidates):
    texts = ("The ledger is replicated", "Agreed") * 60
    store = Store(tmp_path, [Item(n, text, kind, conversation=str(n // 2)) for n, text in enumerate(texts)])
    search = Search(store.recall.words, None, store, ["p"], store.allowed, store.recall.read)
    assert len(search.subgraph(store.recall.read("ledger"), 5).items) == candidates
