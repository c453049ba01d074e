"""Real hardware as its drivers show it: readings in, and commands out."""
