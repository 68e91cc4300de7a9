"""This machine: the home folder, settings, git, processes and the daemon's socket. It knows nothing of memory."""
