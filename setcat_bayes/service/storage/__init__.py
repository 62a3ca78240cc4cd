"""The database: an ordered log per test, with one process as its owner."""
