"""What a plugin is, and finding and describing those that there are."""
