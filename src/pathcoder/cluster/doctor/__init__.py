"""Checks, in seconds, of what would otherwise fail after hours in a queue."""
