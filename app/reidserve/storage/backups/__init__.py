"""A whole database in one file, which either kind of database and any later release can take."""
