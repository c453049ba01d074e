# What pid_fallback is doing, and why. It is latched, and sent on each change and once a second.
std_msgs/Header header  # the stamp of the newest sample

# The wheels get torque in CONTROL alone.
uint8 STANDBY=0  # no setpoint yet
uint8 CONTROL=1
uint8 BLIND=2  # readings are missing
uint8 STOPPED=3  # by `stop` or a runaway, until `arm`
uint8 state

string commander  # neural, hybrid, pid or none
uint8 commander_number  # the same for plots: 0 none, 1 pid, 2 neural, 3 hybrid
bool shadow  # nothing is commanded: the rest tells what would be

uint8 CAUSE_NONE=0  # as the mode asks
uint8 CAUSE_LATE=1  # the network is late or gone
uint8 CAUSE_INVALID=2  # it sent NaN or the wrong length
uint8 CAUSE_LOSING=3  # it was losing the setpoint
uint8 CAUSE_NO_READING=4
uint8 CAUSE_FROZEN_GYRO=5
uint8 CAUSE_RUNAWAY=6
uint8 CAUSE_STOP=7
uint8 CAUSE_NO_SETPOINT=8
uint8 CAUSE_TESTING=9  # the body turns against the wheels, so they ease off
uint8 CAUSE_SPIN_DOWN=10
uint8 CAUSE_OUT_OF_REACH=11  # the wheels cannot hold the momentum at the target attitude
uint8 CAUSE_RINGING=12  # the law in command has lowered its gains
uint8 CAUSE_DETUMBLE=13
uint8 CAUSE_NO_ATTITUDE=14  # it is not found, and the body is held at rest
uint8 CAUSE_SEARCHING=15  # likewise, and the body turns for its sensors to see
uint8 CAUSE_SUN_ALONE=16  # likewise, and the body points by the Sun
uint8 CAUSE_NO_SKY=17  # the keep-out cones cannot be placed
uint8 CAUSE_GOING_AROUND=18  # a keep-out cone
uint8 CAUSE_NO_ROUTE=19  # around one
uint8 CAUSE_TARGET_INSIDE=20  # one
uint8 CAUSE_INSIDE_CONE=21
uint8 CAUSE_TILT=22  # the platform is slowed or held short of its bearing's max_tilt
uint8 cause
string reason  # the cause in words, with the wheel, axis or topic at fault

string mode  # neural, hybrid or pid
float64[3] setpoint  # rad/s, body frame; NaN if there is none
bool setpoint_limited  # it is out of reach, and the nearest rate is held
bool scripted  # the setpoints come from a scenario, and rate_setpoint is not yours to publish
float64[3] rate  # rad/s, body frame; NaN if stale
bool can_point  # the attitude is read, as it is on hardware with an Imu
float64[4] attitude_setpoint  # x, y, z, w; NaN unless an attitude is followed
float64 pointing_error  # rad, from the estimated attitude to that; NaN without either

# In the order of the satellite file.
string[] wheel_names
float64[] wheel_speeds  # rad/s; NaN if stale
float64[] wheel_health  # from 0, for a wheel that gives no torque or no reading, to 1
bool[] wheel_enabled  # false for one that the file or `disabled_wheels` has taken out of use
