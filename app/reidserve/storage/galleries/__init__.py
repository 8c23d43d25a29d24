"""The rows of galleries: images, identities, confirmations and descriptors."""
