import argparse
import sys
from collections import Counter

from .checks import Violation
from .run import run
from .world import World


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.crdt.simulation", description="Simulate a federation.")
    parser.add_argument("seeds", type=int, nargs="?", default=1000, help="how many seeds to run, from 0")
    parser.add_argument("--trace", type=int, metavar="SEED", help="run this seed alone, and print what happened")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds) if arguments.trace is None else [arguments.trace]
    seen, failed = Counter(), 0
    for seed in seeds:
        world = World(seed)
        try:
            run(world)
        except Violation as violation:
            failed += 1
            print(f"seed {seed}: {violation}")
        seen += world.seen
        if arguments.trace is not None:
            print(*world.story, sep="\n")
    print(", ".join(f"{name}: {count}" for name, count in sorted(seen.items())))
    print(f"{len(seeds) - failed} of {len(seeds)} seeds passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
