"""The circuits that ship with neurosim, as YAML."""
