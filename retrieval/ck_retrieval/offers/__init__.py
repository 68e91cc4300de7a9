"""What is worth telling an agent that did not ask: at the start, and at each moment of its conversation.

`pool.py` holds what could be told, `moments.py` what is going on, and `choosing.py` brings the two together.
"""
