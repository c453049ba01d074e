# Typical of a 6U CubeSat, with four 7 mN m wheels in a pyramid.
mass: 12  # kg
inertia:  # kg m^2, wheels locked
  - [0.1, 0.001, -0.002]
  - [0.001, 0.13, 0.001]
  - [-0.002, 0.001, 0.05]
wheels:
  - &wheel
    axis: [1, 1, 1]
    inertia: 8.0e-5  # kg m^2
    max_torque: 0.007  # N m
    max_speed: 628  # rad/s, 6,000 rpm
    coulomb_friction: 1.0e-4  # N m
    viscous_friction: 2.0e-7  # N m s
    lag: 0.03  # s
    delay: 0.05  # s
    speed_noise: 0.1  # rad/s
  - {<<: *wheel, axis: [-1, 1, 1]}
  - {<<: *wheel, axis: [-1, -1, 1]}
  - {<<: *wheel, axis: [1, -1, 1]}
gyro:
  noise_density: 4.4e-5  # rad/sqrt(s), 0.15 deg/sqrt(h)
