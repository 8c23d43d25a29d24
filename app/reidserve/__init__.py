"""Person re-identification as a service."""
