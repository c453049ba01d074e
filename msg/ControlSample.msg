# Made by pid_fallback, in a manual run and in one that points: what both controllers act on. All is in the body frame.
std_msgs/Header header
float64[3] setpoint  # rad/s; while pointing, the outer loop's reference
float64[3] rate  # rad/s; NaN if stale. While pointing, less the gyro's bias as estimated
float64[] wheel_speeds  # rad/s; NaN if stale

bool guided  # whether the outer loop has run, and the rest holds
float64[3] acceleration  # rad/s^2, of the setpoint; NaN if it is not known
float64[3] known_torque  # N m, of coils, thrusters or a bearing
float64[4] attitude  # as estimated: x, y, z, w; body to inertial. NaN before the first reading
float64[4] target  # NaN if a rate alone is asked
float64[3] target_rate  # rad/s, in the target's frame
float64[] coils  # shares of each magnetorquer's dipole, if they unload
float64[] thrusters  # shares of each thruster's force, likewise
