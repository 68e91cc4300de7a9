"""The page that `ck-node ui` opens: its server, what it is served from, and the data behind its pictures."""
