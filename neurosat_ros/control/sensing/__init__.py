"""From the sensors' readings to an `Estimate`, once a period for every law and safety rule."""
