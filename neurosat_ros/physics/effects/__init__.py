"""What acts on the body, or moves within it. Each effect has its constants, its state and its torque in one file."""
