# What the sensors say, as both controllers are told it. The numbers are finite, and in the body frame.
float64[3] rate  # rad/s, less the gyro's bias
bool sufficient  # the gyro is read, and so are wheels that turn the body about every axis
bool saturated  # the gyro is at the end of its range

# In the order of the satellite file.
float64[] wheel_speeds  # rad/s, without spikes; the last good one, of a wheel that is not read
float64[] speed_changes  # rad/s, since the last sample; 0 across a gap or a jump in the readings
float64[] health  # from 0, for a wheel that gives no torque, to 1
bool[] wheels_read
bool[] wheels_usable  # read, and in use
float64[] applied  # N m, the command of the period that has just ended
