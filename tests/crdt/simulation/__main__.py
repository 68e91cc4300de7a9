import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from .checks import Violation
from .run import run
from .world import World

FULL_RUN = 20_000


def simulate(seed):
    """What happened, how often, and the promise that was broken, if any."""
    world = World(seed)
    try:
        run(world)
    except Violation as violation:
        return world.story, world.seen, f"seed {seed}: {violation}"
    return world.story, world.seen, ""


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.crdt.simulation", description="Simulate a federation.")
    parser.add_argument("seeds", type=int, nargs="?", default=1000, help="how many seeds to run")
    parser.add_argument("--full", action="store_true", help=f"run {FULL_RUN} seeds")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="start from this seed")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes; by default one for each core")
    parser.add_argument("--trace", type=int, metavar="SEED", help="run this seed alone, and print what happened")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + (FULL_RUN if arguments.full else arguments.seeds))
    seeds = seeds if arguments.trace is None else [arguments.trace]
    seen, failed = Counter(), 0
    with ProcessPoolExecutor(arguments.jobs) as processes:
        for story, counts, broken in processes.map(simulate, seeds):
            seen, failed = seen + counts, failed + bool(broken)
            for line in [*story * (arguments.trace is not None), *[broken] * bool(broken)]:
                print(line, flush=True)
    print(", ".join(f"{name}: {count}" for name, count in sorted(seen.items())))
    print(f"{len(seeds) - failed} of {len(seeds)} seeds passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
