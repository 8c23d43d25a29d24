"""The rows of models: their weights, whom they learned from, and switches under way."""
