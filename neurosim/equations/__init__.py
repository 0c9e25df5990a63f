"""From the text of equations to a checked tree."""
