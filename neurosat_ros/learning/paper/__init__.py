"""The experiments of "The neurocontroller for satellite rotation" (MECS, 2019), and whether its claims hold."""
