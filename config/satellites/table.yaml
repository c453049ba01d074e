# A student's air table: it turns about one axis, with one wheel on a DC motor that is driven by PWM.
mass: 1.5 kg
inertia: 0.008  # kg m^2, about the axis, with the wheel locked
bearing:
  axis: [0, 0, 1]
  drag: 2.0e-5  # N m s
wheels:
  - axis: [0, 0, 1]
    inertia: 1.0e-4  # kg m^2
    stall_torque: 40 mNm
    no_load_speed: 4000 rpm
    dead_band: 5 %  # of the duty
    coulomb_friction: 0.3 mNm
    viscous_friction: 1.0e-6  # N m s
    delay: 20 ms
    speed_noise: 5 rpm
gyro: {noise: 0.03 deg/s, range: 250 deg/s}
driver: {command: duty}
