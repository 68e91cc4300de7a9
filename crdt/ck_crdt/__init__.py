"""Thoughts, reasons, entries, merge, membership and reconciliation. No I/O: time and randomness are arguments."""
