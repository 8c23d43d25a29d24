"""The SQL database, which is the whole truth, and the faiss index that follows it.

Queries take a connection and never commit: the service owns each transaction.
"""
