"""`parts.py` builds the parts, `order.py` says what follows what, and `node.py` runs them."""
