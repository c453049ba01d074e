"""Recordings, CSV files and plots."""
