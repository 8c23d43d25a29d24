"""From stored vectors to scores and an order."""
