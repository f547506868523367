"""The tokenizer, and finding words and the names of codes among tokens."""
