"""Which forgotten texts are worth looking for inside others."""

TELLING_BYTES = 8
TELLING_BYTES_WITH_DIGIT = 4


def is_telling(words: str) -> bool:
    """A thought such as "test" is in much that owes it nothing, and forgetting it must not take all that along."""
    return len(words.strip().encode()) >= (TELLING_BYTES_WITH_DIGIT if any(map(str.isdigit, words)) else TELLING_BYTES)
