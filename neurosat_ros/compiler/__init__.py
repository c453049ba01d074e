"""From a function over arrays to machine code, its gradient, or C. It knows nothing of satellites."""
