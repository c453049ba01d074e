"""From what is asked to a reference that the satellite can follow."""
