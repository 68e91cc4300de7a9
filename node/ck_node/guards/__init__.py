"""What stops a tool call."""
