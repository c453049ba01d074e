"""Training methods and their data."""
