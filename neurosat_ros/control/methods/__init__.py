"""The other ways to control with a network that the papers describe, one to a file, and the parts that they share."""
