"""Synthetic reports."""
