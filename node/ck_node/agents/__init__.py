"""What the coding agents touch: the hook client, their wiring, and the answers to their hooks."""
