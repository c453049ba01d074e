# A rate of turn in the body frame, rad/s.
std_msgs/Header header
float64 x
float64 y
float64 z
