"""From a wanted change of rate to what each actuator is sent."""
