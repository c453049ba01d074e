# The simulated satellite as it really is, without the errors of its sensors.
std_msgs/Header header
float64[4] quaternion  # x, y, z, w; body to inertial
float64[3] rate  # rad/s, body frame
float64[3] position  # m, inertial frame
float64[3] velocity  # m/s, inertial frame
float64[] wheel_speeds  # rad/s, relative to the body
float64[] deflections  # sqrt(kg) m, of each mode
