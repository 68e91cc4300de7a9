import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ck_retrieval.vectors import IndexDamaged, VectorIndex, quantize, restore

ALL = np.ones(300, bool)


def unit(count, dimension=384):
    rows = np.random.default_rng(0).standard_normal((count, dimension), np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_the_stored_form_is_small_and_close():
    vectors = unit(5)
    stored = quantize(vectors)
    assert {len(row) for row in stored} == {388}
    assert (restore(stored, 384) * vectors).sum(axis=1).min() > 0.9999


def test_malformed_bytes_restore_to_zeros():
    rows = restore([b"", b"short", b"\xff" * 388, *quantize(np.zeros((1, 384), np.float32))], 384)
    assert rows.shape == (4, 384)
    assert not rows.any()


@pytest.mark.parametrize("dimension", [384, 250])
def test_agrees_with_a_dictionary_through_puts_moves_removals_and_reopening(tmp_path, dimension):
    vectors, chance = unit(2000, dimension), random.Random(1)
    index, held = VectorIndex(dimension), {}
    for step in range(120):
        numbers = chance.choices(range(300), k=chance.choice([1, 3, 70]))
        if chance.random() < 0.35:
            index.remove(numbers)
            held = {number: held[number] for number in held if number not in numbers}
        else:
            rows, cold = [(step * 300 + number) % 2000 for number in numbers], chance.random() < 0.5
            index.put(numbers, vectors[rows], cold)
            held |= {number: (row, cold) for number, row in zip(numbers, rows, strict=True)}
        if step % 30 == 0:
            index.save(tmp_path / "index")
            index = VectorIndex.open(tmp_path / "index", dimension)
    assert index.count(cold=True) == sum(cold for _, cold in held.values())
    assert sorted(index.search(vectors[0], 999, ALL)) == sorted(held)
    assert all(held[index.search(vectors[row], 1, ALL)[0]][0] == row for row, _ in held.values())


def test_a_narrow_or_short_mask_is_still_filled():
    index, vectors = VectorIndex(384), unit(3000)
    index.put(range(3000), vectors)
    assert sorted(index.search(vectors[2999], 10, np.arange(9) % 2 == 0)) == [0, 2, 4, 6, 8]
    assert index.search(vectors[0], 10, np.zeros(0, bool)) == []


def test_the_same_mask_follows_changes_to_the_index_and_to_itself():
    index, vectors, allowed = VectorIndex(384), unit(5), np.arange(5) != 1
    index.put(range(4), vectors[:4])
    assert sorted(index.search(vectors[0], 9, allowed)) == [0, 2, 3]
    index.remove([1])  # 3 moves into its slot
    assert sorted(index.search(vectors[0], 9, allowed)) == [0, 2, 3]
    index.put([4], vectors[4:])
    assert sorted(index.search(vectors[0], 9, allowed)) == [0, 2, 3, 4]
    allowed[0] = False
    assert sorted(index.search(vectors[0], 9, allowed)) == [2, 3, 4]


def test_a_removed_vector_leaves_no_trace_in_the_file(tmp_path):
    once, never, vectors = VectorIndex(384), VectorIndex(384), unit(3)
    once.put([0, 1, 2], vectors)
    once.remove([2])
    never.put([0, 1], vectors[:2])
    once.save(tmp_path / "once")
    never.save(tmp_path / "never")
    with np.load(tmp_path / "once") as first, np.load(tmp_path / "never") as second:
        assert all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize(
    "spoil", [lambda data: b"", lambda data: data[:-40], lambda data: data[:5000] + b"flipped" + data[5007:]]
)
def test_damage_is_reported(tmp_path, spoil):
    index, path = VectorIndex(384), tmp_path / "index"
    index.put(range(100), unit(100))
    index.save(path)
    with pytest.raises(IndexDamaged, match="another encoder"):
        VectorIndex.open(path, 128)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(IndexDamaged, match="rebuild"):
        VectorIndex.open(path, 384)


def test_searching_while_writing_is_safe():
    index, vectors = VectorIndex(384), unit(300)
    index.put([0], vectors[:1])
    with ThreadPoolExecutor(2) as pool:
        writing = pool.submit(lambda: [index.put([n], vectors[n : n + 1]) for n in range(1, 300)])
        assert all(index.search(vectors[0], 3, ALL)[0] == 0 for _ in range(300))
        writing.result()
