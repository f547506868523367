"""The blend."""
