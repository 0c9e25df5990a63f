"""From a model to operations on variables, and the schedule of a step."""
