"""What a report says in so many words: its histology, site, behavior and side, by names and rules alone."""
