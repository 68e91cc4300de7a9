"""One module for each group of tools. Every module here is imported, and its `@tool` functions are served."""
