"""Training pairs from pairs/contrasts.toml, in which a few words decide whether something ends."""

import random
import tomllib

from supersession_pairs import BESIDE, FINISHES, PAIRS, REPLACES, RESTATES, STANDS, Pair

LANGUAGES = ("en",) * 7 + ("zh", "zh", "ja", "ko", "de", "es", "pt")
PARTS = "page|report|job|service|editor|dashboard|importer|form|command|endpoint"


class Contrasts:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._frames, self._typed, self._roles, self._templates = (
            tomllib.loads((PAIRS / f"{name}.toml").read_text(encoding="utf-8"))
            for name in ("contrasts", "typed", "roles", "templates")
        )

    def draw(self) -> Pair:
        return self._of_tool() if self._random.random() < 0.56 else self._of_work()

    def _frame(self, table: str, name: str) -> str:
        frames = self._frames[table].get(name) or self._typed[table][name]
        return str(self._random.choice(frames.split(" | ")))

    def _tools(self) -> tuple[str, str, str]:
        """Two rivals and a purpose. Some names are made up, as most are to the model."""
        pick, role = self._random.choice, self._random.choice(self._roles["roles"])
        old, new = (
            name if self._random.random() < 0.7 else "".join(pick("bdfgklmnprstvz") + pick("aeiouy") for _ in range(3))
            for name in self._random.sample(role["tools"].split(", "), 2)
        )
        return old, new, pick(role["for"].split(", "))

    def _of_tool(self) -> Pair:
        language, (old, new, purpose), chance = self._random.choice(LANGUAGES), self._tools(), self._random.random()
        purpose = purpose if language == "en" else self._frame(language, "purposes")
        first = self._frame(
            language, "leaving" if chance < 0.12 and "leaving" in self._frames[language] else "complaint"
        )
        second = self._frame(language, "move" if chance < 0.55 else "request")
        newer = first if chance > 0.88 else first + self._random.choice([", ", ", ", ". ", " "]) + second
        older, newer = (text.format(o=old, v=new, s=purpose) for text in (self._frame(language, "chosen"), newer))
        return Pair(older, newer.lower(), REPLACES if chance < 0.55 else BESIDE, "contrasts")

    def _of_work(self) -> Pair:
        area, other = self._random.sample(self._templates["areas"].split(), 2)
        part, (feature, another) = (
            self._random.choice(PARTS.split("|")),
            (self._frame("work", "features") for _ in "ab"),
        )
        words, elsewhere = {"f": feature, "p": f"{area} {part}", "a": area}, {"p": f"{other} {part}", "a": other}
        first, second, label, changes = self._random.choices(
            [
                ("wanted", "added", FINISHES, {}),
                ("wanted", "added", BESIDE, elsewhere),
                ("wanted", "added", FINISHES if another == feature else BESIDE, {"f": another}),
                ("wanted", "removed", STANDS, {}),
                ("wanted", "pending", STANDS, {}),
                ("wanted", "wanted", RESTATES, {}),
                ("wanted", "wanted", BESIDE, elsewhere),
                ("unwanted", "removed", FINISHES, {}),
                ("unwanted", "added", STANDS, {}),
                ("broken", "mended", FINISHES, {}),
                ("broken", "mended", BESIDE, elsewhere),
                ("broken", "unmended", STANDS, {}),
                ("banned", "allowed", REPLACES, {}),
                ("banned", "excepted", STANDS, {}),
            ],
            [22, 7, 6, 6, 11, 7, 3, 5, 2, 9, 3, 7, 6, 6],
        )[0]
        words["o"] = self._tools()[0]
        older, newer = self._frame("work", first).format(**words), self._frame("work", second).format(**words | changes)
        return Pair(older.replace(" no a ", " no ").replace(" no an ", " no "), newer, label, "contrasts")
