"""The search index: a cache in memory that follows the database, and can always be rebuilt."""
