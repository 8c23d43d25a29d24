"""The HTTP interface. Routes validate and delegate; the service does the work."""
