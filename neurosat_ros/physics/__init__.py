"""Wheels, sensors and the equations of motion."""
