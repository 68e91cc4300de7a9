"""What happened in each conversation: its record, its journal, how full its window is, and its handoff."""
