"""A server process: start-up, background threads, logs, metrics and backups."""
