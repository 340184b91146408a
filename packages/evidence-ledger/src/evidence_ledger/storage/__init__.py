"""The database that the ledger shares with the npm program."""
