"""The native engine: a kernel is generated for each circuit, and calls routines that all share."""
