"""Labelled stimuli, their preparation, and the order in which a phase shows them."""
