"""The parts of pid_fallback, the node that commands the wheels."""
