"""The one process for each CK_HOME that opens the store and serves every client."""
