"""Running one point: its phases in order, and then its readouts."""
