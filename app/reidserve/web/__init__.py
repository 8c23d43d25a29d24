"""The web console: static files that call the API from the browser."""
