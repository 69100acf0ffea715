"""The range of each result, and the bits that it needs."""
