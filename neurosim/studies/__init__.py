"""Whole studies: their table of points, the workers that run them, and what comes of them."""
