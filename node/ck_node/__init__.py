"""Shared memory for AI coding agents. Hooks import this package, so it stays empty."""

__version__ = "0.1.0"
