"""The SQL database, which is the whole truth, and the faiss index that follows it.

Queries take a connection and never commit: the service owns each transaction.

SQLite has one writer at a time. On PostgreSQL writers run side by side, and each statement sees
what has been committed by then. So a writer first locks what it will read and change, and always in
this order, which rules out deadlocks:

1. Galleries, by rising id. A gallery's lock covers its images, tracks, people and confirmations.
2. A `database.lock`, for a row that may not exist yet, or for a count.
3. Jobs, by rising id. A job's lock covers its chunks, switches, archive and checkpoint.
"""
