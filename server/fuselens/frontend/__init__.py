"""Text to ir. Knows nothing of analyses."""
