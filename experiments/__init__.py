"""The experiments that ship with neurosim, as YAML."""
