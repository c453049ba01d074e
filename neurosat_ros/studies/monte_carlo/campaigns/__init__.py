"""Controllers side by side, each alone, on generated tasks."""
