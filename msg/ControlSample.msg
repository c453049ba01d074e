# Made by pid_fallback, in a manual run and in one that points: what both controllers act on. All is in the body frame.
std_msgs/Header header
float64[3] setpoint  # rad/s; while pointing, the slew's reference
float64[3] rate  # rad/s, as measured; NaN if stale
float64[] wheel_speeds  # rad/s, as measured; NaN if stale

bool guided  # whether the run can point, so that the rest of this block holds
float64[3] acceleration  # rad/s^2, of the setpoint; NaN if it is not known
float64[3] known_torque  # N m, of coils, thrusters or a bearing
float64[4] attitude  # as estimated: x, y, z, w; body to inertial. NaN before the first reading
float64[4] target  # NaN if a rate alone is asked
float64[3] target_rate  # rad/s, in the target's frame
float64[] coils  # shares of each magnetorquer's dipole that guidance asks for; `unloading` has what they are sent
float64[] thrusters  # shares of each thruster's force, likewise

bool asked  # whether there is a setpoint; if not, it is given as zero
Estimate estimate
