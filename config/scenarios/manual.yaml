# Hold still until a rate is published on rate_setpoint. Runs until it is stopped.
satellite: 6u
setpoints: manual
