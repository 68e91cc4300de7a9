"""What a node does with its store: remember, capture, recall, curate, forget and cool."""
