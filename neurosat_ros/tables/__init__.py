"""CSV files as people and their programs write them, to signals in SI units: for logs, and for setpoints."""
