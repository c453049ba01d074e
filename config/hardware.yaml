# Real wheels and a real gyro. Copy this file, name your satellite in it, and give it to either of:
#   ros2 launch neurosat_ros hardware.launch.py params_file:=hardware.yaml
#   ros2 run neurosat_ros pid_fallback --ros-args --params-file hardware.yaml
# Nothing is sent to the wheels before the first rate_setpoint. The driver's topics are in the satellite file.
/**:
  ros__parameters:
    plant: hardware  # or wheels, for real wheels on a simulated body
    satellite: ""  # your satellite's file. It must be given, as its limits decide how hard the wheels are driven
    period: 0.1  # of the controller, s
    controller: neural  # a name or a model file
    duration: 0.0  # s; 0 flies until Ctrl-C
    use_sim_time: false  # true if the plant is another simulator or a bag, which publishes /clock
    shadow: false  # true commands nothing, and publishes what would be commanded on shadow_torque
    network: local  # ros if the driver is on another computer

    # These can be set in flight, on pid_fallback.
    mode: neural  # who commands: neural, hybrid or pid
    authority: 0.25  # the network's share of each wheel's torque in hybrid mode
    setpoint_timeout: 0.0  # s without a rate_setpoint, after which the body is brought to rest; 0 holds it for ever
    disabled_wheels: ""  # joints that get no torque, such as wheel_3
    spin_down: false  # true brings the wheels to rest, and the body takes their momentum
    detumble: false  # true slows the body by the coils alone
