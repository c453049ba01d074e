# From the simulator: what pointing needs of a sample, beside `rate`, `wheel_states` and `rate_setpoint`.
std_msgs/Header header
float64[4] attitude  # the star tracker's reading: x, y, z, w; body to inertial. NaN if it has none
float64[3] field  # T, body frame: the magnetometer's reading. NaN if there is nothing to use it for
float64[4] target  # the scenario's. NaN if it asks for a rate alone; otherwise rate_setpoint is this target's rate
float64[3] target_acceleration  # rad/s^2, in the target's frame; NaN if it is not known
bool spin_down
bool detumble
float64[3] free_axis  # of the body, if the target's roll about it is free; otherwise NaN

float64[] sun_directions  # body frame: three numbers for each fine sun sensor in turn, NaN if it has no reading
float64[] sun_cosines  # of each photodiode

# What a flight computer works out from the time and the orbit, in the inertial frame. NaN if it is not known.
float64[3] model_sun  # a unit vector towards the Sun
float64[3] model_field  # T
float64[3] position  # m, from the Earth's centre
