"""Which accesses meet, and at what distance. isl decides."""
