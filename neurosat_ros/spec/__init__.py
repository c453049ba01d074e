"""YAML files to validated, frozen objects."""
