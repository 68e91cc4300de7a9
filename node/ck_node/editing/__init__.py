"""`ck-node edit`: memory as a Markdown page, the copies of it that are being edited, and the changes in one."""
