"""Blueprints: reading them, checking them, and assembling tests that keep them."""
