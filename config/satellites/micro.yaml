# Typical of a 100 kg microsatellite, with four 0.1 N m wheels in a tetrahedron.
mass: 100  # kg
inertia:  # kg m^2, wheels locked
  - [6.5, 0.1, -0.05]
  - [0.1, 7.2, 0.08]
  - [-0.05, 0.08, 8.0]
wheels:
  - &wheel
    axis: [0.942809, 0, -0.333333]
    inertia: 3.2e-3  # kg m^2
    max_torque: 0.1  # N m
    max_speed: 628  # rad/s, 6,000 rpm
    coulomb_friction: 1.2e-3  # N m
    viscous_friction: 3.0e-6  # N m s
    lag: 0.03  # s
    delay: 0.05  # s
    speed_noise: 0.05  # rad/s
  - {<<: *wheel, axis: [-0.471405, 0.816497, -0.333333]}
  - {<<: *wheel, axis: [-0.471405, -0.816497, -0.333333]}
  - {<<: *wheel, axis: [0, 0, 1]}
gyro:
  noise_density: 1.0e-5  # rad/sqrt(s)
