"""Does a satellite meet its requirements? A scenario flown many times, with its figures dispersed."""
