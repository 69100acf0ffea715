"""Fusion across calls: the calls are inlined, and the rewrites for neighbouring loops do the rest."""
