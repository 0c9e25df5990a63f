"""The plugins that ship with neurosim. They use only its public API."""
