"""Closed-loop runs, metrics and Monte Carlo campaigns."""
