"""Training and evaluating models, and switching galleries between them."""
