"""Memory, threads and time: sharing them, limiting them, and saying where they went."""
