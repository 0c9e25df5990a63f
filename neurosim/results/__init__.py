"""Results in memory, the run folder, figures and the report."""
