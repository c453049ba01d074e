"""The control cycle and its parts, compiled and ready to step from Python."""
