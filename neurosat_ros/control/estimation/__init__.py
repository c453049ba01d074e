"""What the laws learn in flight about the wheels, the body and the load on it."""
