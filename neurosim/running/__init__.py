"""Running a study: its points, their phases, and the numbers that come of them."""
