"""One file for each sensor: its constants, the errors that are drawn for it, and its reading of the true state."""
