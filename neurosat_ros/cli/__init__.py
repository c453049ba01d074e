"""The `neurosat` command."""
