"""Listings as books print them: with titles, line numbers, other words, and blocks that only their indentation closes.

A listing is respelled as text that the grammar accepts, and every span leads back to what the user wrote. A file that
the grammar accepts as it stands is never respelled, so it keeps its meaning.
"""
