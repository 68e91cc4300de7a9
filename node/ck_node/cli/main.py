"""The entry point. An agent waits for `ck-node hook`, so nothing is imported before that is ruled out."""

import sys


def main() -> int:
    words = sys.argv[1:]
    if words[:1] == ["hook"] and not {"-h", "--help"} & set(words):  # a hook fails open, whatever its arguments
        if sys.platform == "win32":
            from ck_node.agents import hook_win32 as hook
        else:
            from ck_node.agents import hook

        hook.main(" ".join(words[1:2]), hook.home_folder())
        return 0
    from ck_node.cli.parsing import run

    return run(words)


if __name__ == "__main__":
    sys.exit(main())
