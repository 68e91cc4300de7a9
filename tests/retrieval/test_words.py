import json

import pytest
import tantivy
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_retrieval import terms
from ck_retrieval.words import IndexDamaged, WordIndex, tokens

TEXTS = [
    "Call getUserName() only after login",
    "The retry loop lives in src/net/http_client.py",
    "TypeError: cannot read properties of undefined",
    "Never run rm -rf on the cache",
    "数据库连接池的大小是二十",
    "Fixed in a3f9c2e77b1140d2a3f9c2e77b1140d2a3f9c2e7",
    "Prefer `??` for defaults",
    "We chose std::vector in the C++ core",
    "Пароли хранятся в хранилище",
    "Migrations are running nightly",
]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    index = WordIndex(tmp_path_factory.mktemp("words"))
    for number, text in enumerate(TEXTS):
        index.put(number, ["p"], text, new=True)
    yield index
    index.close()


def found(index, query, scopes=("p",)):
    return [number for number, _ in index.search(query, scopes, 10)]


def on_disk(folder):
    """Every term in any file. Term dictionaries are compressed, so a search for bytes would pass for no reason."""
    live = {
        segment["segment_id"].replace("-", "") for segment in json.loads((folder / "meta.json").read_text())["segments"]
    }
    assert {path.stem for path in folder.glob("*.term")} == live
    return {term for term, _ in tantivy.Index.open(str(folder)).searcher().terms_with_prefix("body", "")}


@pytest.mark.parametrize(
    ("query", "number"),
    [
        ("getUserName", 0),
        ("get_user_name", 0),
        ("user name", 0),
        ("http_client.py", 1),
        ("src\\net\\http_client.py", 1),
        ("TypeError: cannot read", 2),
        ("-rf", 3),
        ("连接池", 4),
        ("a3f9c2e", 5),
        ("??", 6),
        ("std::vector", 7),
        ("what did we choose?", 7),
        ("пароли", 8),
        ("migration", 9),
    ],
)
def test_finds_what_programmers_type(filled, query, number):
    assert found(filled, query)[0] == number


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text(st.characters(codec=None)))
def test_any_text_is_a_query(filled, query):
    assert all(term and not any(map(str.isspace, term)) for term in tokens(query))
    assert set(found(filled, query)) <= set(range(len(TEXTS)))


def test_put_replaces_and_remove_removes_without_a_commit(tmp_path):
    index = WordIndex(tmp_path)
    index.put(1, ["p"], "zebra")
    index.put(1, ["p"], "yak")
    index.put(2, ["p"], "yak")
    index.remove(2)
    assert (found(index, "zebra"), found(index, "yak"), index.count()) == ([], [1], 1)


def test_scopes_filter_and_survive_reopening(tmp_path):
    index = WordIndex(tmp_path)
    index.put(1, ["a b", "a b rules"], "zebra")
    index.put(2, ["c"], "zebra")
    index.close()
    index = WordIndex(tmp_path)
    assert found(index, "zebra", ["a b rules"]) == [1]
    assert sorted(found(index, "zebra", ["a b", "c"])) == [1, 2]
    assert found(index, "zebra", []) == found(index, "zebra", ["a"]) == []


def test_purge_erases_a_document_that_had_a_segment_to_itself(tmp_path):
    index = WordIndex(tmp_path)
    for number, text in enumerate(["kept", "qzxmarkerqzx"]):
        index.put(number, ["p"], text, new=True)
        index.commit()
    assert "qzxmarkerqzx" in on_disk(tmp_path)
    index.remove(1)
    assert index.purge()
    assert "qzxmarkerqzx" not in on_disk(tmp_path)
    assert found(index, "kept") == [0]


def test_purge_admits_what_it_cannot_erase(tmp_path):
    index = WordIndex(tmp_path)
    index.put(0, ["p"], "kept")
    index.put(1, ["p"], "qzxmarkerqzx")
    index.commit()
    index.remove(1)
    assert not index.purge()
    assert "qzxmarkerqzx" in on_disk(tmp_path)


def test_a_large_index_shows_a_few_changes_without_a_commit_as_it_does_after_one(tmp_path):
    index = WordIndex(tmp_path)
    for number in range(1000):
        index.put(number, ["p"], " ".join(f"w{(number + n) % 333}" for n in range(25)), new=True)
    index.put(1000, ["p"], "zebra crossing", new=True)
    index.put(1001, ["p"], "zebra stripes", new=True)
    index.commit()
    committed = (tmp_path / "meta.json").read_bytes()
    index.put(1002, ["p"], "zebra zebra giraffe", new=True)
    index.put(1003, ["other"], "zebra giraffe", new=True)
    index.put(1001, ["p"], "giraffe stripes")
    index.remove(1000)

    before, rarity = index.search("zebra giraffe crossing", ["p"], 9), index.rarity(["giraffe"])
    assert [number for number, _ in before] == [1002, 1001]
    assert (tmp_path / "meta.json").read_bytes() == committed
    index.commit()
    assert dict(index.search("zebra giraffe crossing", ["p"], 9)) == pytest.approx(dict(before), rel=0.02)
    assert index.rarity(["giraffe"]) == pytest.approx(rarity, rel=0.02)


def test_squeezing_a_copy_erases_a_document_from_a_large_segment(tmp_path):
    index = WordIndex(tmp_path / "old")
    documents = [(number, ["p"], f"kept{number % 50}") for number in range(1, 18_000)]  # too many to be merged unasked
    for document in [(0, ["p"], "qzxmarkerqzx"), *documents]:
        index.put(*document, new=True)
    index.commit()
    index.remove(0)
    assert not index.purge()
    copy = index.copy_to(tmp_path / "new")
    assert copy.squeeze(documents[-7:])
    assert "qzxmarkerqzx" in on_disk(tmp_path / "old") and "qzxmarkerqzx" not in on_disk(tmp_path / "new")
    assert {number for number, _ in copy.search("kept49", ["p"], 1000)} == set(range(49, 18_000, 50))
    copy.remove(49)
    assert copy.count() == len(documents) - 1


@pytest.mark.parametrize("pattern", ["meta.json", "*.term", "*.idx"])
def test_damage_is_reported(tmp_path, pattern):
    index = WordIndex(tmp_path)
    index.put(0, ["p"], "zebra")
    index.close()
    next(tmp_path.glob(pattern)).write_bytes(b"broken")
    with pytest.raises(IndexDamaged, match="rebuild"):
        found(WordIndex(tmp_path), "zebra")


def test_the_cache_of_terms_is_bounded_and_changes_none(monkeypatch):
    expected = list(map(tokens, TEXTS))
    monkeypatch.setattr(terms, "CACHED_CHUNKS", 3)
    terms.drop_cached_text()
    assert list(map(tokens, TEXTS)) == expected
    assert 0 < len(terms._chunks) <= 3
