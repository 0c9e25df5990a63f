"""From YAML to frozen, checked specs, with errors that give the file and the line."""
