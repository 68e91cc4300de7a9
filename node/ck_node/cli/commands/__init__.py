"""The commands. Each module of this package adds its own, and imports only what is light."""
