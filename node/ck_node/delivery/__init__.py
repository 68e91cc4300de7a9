"""What agents are told, and when."""
