# With a real driver: the readings that both controllers act on, joined by pid_fallback.
std_msgs/Header header
float64[3] setpoint  # rad/s
float64[3] rate  # rad/s, body frame; NaN if stale
float64[] wheel_speeds  # rad/s; NaN if stale
