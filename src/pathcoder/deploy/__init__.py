"""A saved model: its folder, and coding, scoring and calibrating with it."""
