# What pid_fallback must get back when it is started again. The other nodes each keep a copy.
string run
int64 process  # of the pid_fallback that wrote it
uint64 revision
bool ended  # it ended in good order, so a successor takes over nothing but a stop

uint8 state  # as in ControlStatus
bool engaged  # real wheels have been in control and may not resume, so a successor is stopped
string stopped_as  # why, if nobody asked for the stop
int64 stop_sent  # ns: when the newest stop_request was published. A copy's may be newer than the writer knew
int8 culprit -1  # of the runaway that stopped it: a wheel, or after those an axis of the gyro
float64[3] setpoint  # rad/s; NaN if there is none
float64[4] attitude_setpoint  # NaN unless it is the newer of the two
int64 setpoint_sent  # ns: when the newest of them was published, by the middleware's record
int64 start  # ns: the stamp of the run's first sample
int64 clock_offset  # ns: stamps less the steady clock, or less /clock
rcl_interfaces/Parameter[] parameters  # those that can be set in flight
