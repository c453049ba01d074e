# From the simulator: what pointing needs of a sample, beside `rate`, `wheel_states` and `rate_setpoint`.
std_msgs/Header header
float64[4] attitude  # the star tracker's reading: x, y, z, w; body to inertial. NaN if it has none
float64[3] field  # T, body frame: the magnetometer's reading. NaN if there is nothing to use it for
float64[4] target  # the scenario's. NaN if it asks for a rate alone; otherwise rate_setpoint is this target's rate
float64[3] target_acceleration  # rad/s^2, in the target's frame; NaN if it is not known
bool spin_down
