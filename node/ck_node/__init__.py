"""Shared memory for AI coding agents. Hooks import this package, so it imports nothing."""

__version__ = "0.1.0"

# Orders installations, so that a newer one replaces an older one's daemon: by version, then by when this file was
# installed, since two commits may share a version. The epoch outranks the daemons that compare versions alone.
BUILD = f"1!{__version__}+{int(__spec__.loader.path_stats(__file__)['mtime'])}"  # type: ignore[union-attr]
