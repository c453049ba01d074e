# What pid_fallback sends the coils and thrusters beside each wheel_torque, under the same stamp and the same rules.
std_msgs/Header header
float64[] coils  # shares of each magnetorquer's dipole, if they unload
float64[] thrusters  # shares of each thruster's force, likewise
