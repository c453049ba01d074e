"""A node from its start to its end: its process, parameters, peers, models and reports."""
