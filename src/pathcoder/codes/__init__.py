"""Cancer codes and how registries write them."""
