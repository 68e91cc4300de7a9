"""Numbers with their nouns."""


def counted(number: int, one: str, many: str = "") -> str:
    """`many` is for words that do not just take an s: "thought is", "thoughts are"."""
    return f"{number} {one if number == 1 else many or one + 's'}"
