"""The `reid` command. Commands import what is heavy only when they run, so help is instant."""
