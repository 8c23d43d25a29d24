"""What requests may hold: parameters, JSON bodies and multipart forms."""
