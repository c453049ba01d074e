"""The control cycle as C for a flight computer, with its self-test."""
