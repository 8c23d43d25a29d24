"""Connections, transactions and migrations, and what SQLite and PostgreSQL each need."""
