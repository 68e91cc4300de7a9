"""Three years and 200,000 thoughts on a fake clock: the hot set, the tick's cost, and that nothing is lost."""

import random
import shutil
import time
from pathlib import Path
from typing import Any

from stores import PROJECT, Text, fill

from ck_node.assembly.node import Node
from ck_node.machine.home import Home
from ck_node.memory.exporting import export
from ck_node.store.catalog import Flag

WEEKS, THOUGHTS, USES_PER_WEEK = 156, 200_000, 100
BUDGET = 50_000  # under the default, so that the run meets the budget as well as age


def measure(work: Path, text: Text) -> dict[str, Any]:
    shutil.rmtree(work / "aging", ignore_errors=True)
    home, now, choose = Home(work / "aging/state"), [1_800_000_000.0], random.Random(0)
    home.create()
    home.config.write_text(f"hot_budget = {BUDGET}\n")
    node = Node(home, lambda: now[0])
    catalog, years, most = node.store.catalog, [], 0
    for week in range(1, WEEKS + 1):
        now[0] += 7 * 86_400
        first, total = THOUGHTS * (week - 1) // WEEKS, THOUGHTS * week // WEEKS
        fill(node.store, text, first, total - first)
        node.recaller.use(choose.sample(range(1, total), USES_PER_WEEK))
        node.tick.run()
        most = max(most, hot := catalog.count(without=Flag.COLD))
        if week % 26 == 0:
            ticks = []
            for _ in range(9):
                now[0] += 60
                began = time.process_time()
                node.tick.run()
                ticks.append(time.process_time() - began)
            years.append({"year": week / 52, "total": total, "hot": hot, "tick_ms": round(sorted(ticks)[4] * 1000, 1)})
    exported = sum(row["type"] == "thought" for row in export(node.store, [PROJECT]))
    node.store.close()
    return {"budget": BUDGET, "most_hot": most, "exported": exported, "written": THOUGHTS, "ticks": years}
