"""The database that processes share: the ledger, the cache, and what Ontoscope records of itself."""
