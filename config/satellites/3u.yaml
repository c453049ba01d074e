# Typical of a 3U CubeSat, with three 4 mN m wheels.
mass: 4  # kg
inertia:  # kg m^2, wheels locked
  - [0.034, 0, 0.0005]
  - [0, 0.035, 0]
  - [0.0005, 0, 0.0075]
wheels:
  - &wheel
    axis: [1, 0, 0]
    inertia: 2.4e-5  # kg m^2
    max_torque: 0.004  # N m
    max_speed: 628  # rad/s, 6,000 rpm
    coulomb_friction: 5.0e-5  # N m
    viscous_friction: 1.0e-7  # N m s
    lag: 0.03  # s
    delay: 0.05  # s
    speed_noise: 0.2  # rad/s
  - {<<: *wheel, axis: [0, 1, 0]}
  - {<<: *wheel, axis: [0, 0, 1]}
gyro:
  noise_density: 4.4e-5  # rad/sqrt(s), 0.15 deg/sqrt(h)
