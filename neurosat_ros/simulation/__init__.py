"""The control cycle joined to the plant."""
