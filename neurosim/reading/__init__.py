"""Text, tables of numbers and arrays, from users' files."""
