"""The optional LLM: its endpoint and meter, distilling, HyDE and `ask`. What it answers is untrusted data."""
