# The 3U with what it needs to point in orbit: a star tracker, a magnetometer and three magnetorquers.
mass: 4  # kg
inertia:  # kg m^2, wheels locked
  - [0.034, 0, 0.0005]
  - [0, 0.035, 0]
  - [0.0005, 0, 0.0075]
size: [0.1, 0.1, 0.34]  # m
center_of_mass: [2 mm, -1 mm, 15 mm]  # from the middle of that box
residual_dipole: [0.01, 0, 0.005]  # A m^2
wheels:
  - &wheel
    axis: [1, 0, 0]
    inertia: 2.4e-5  # kg m^2
    max_torque: 4 mNm
    max_speed: 6000 rpm
    coulomb_friction: 5.0e-5  # N m
    viscous_friction: 1.0e-7  # N m s
    lag: 30 ms
    delay: 50 ms
    speed_noise: 0.2  # rad/s
  - {<<: *wheel, axis: [0, 1, 0]}
  - {<<: *wheel, axis: [0, 0, 1]}
max_rate: 5 deg/s  # of a slew, which the star tracker must follow
gyro: {noise_density: 0.15 deg/√h, bias_walk: 1.0e-6}
star_tracker: {noise: 20 arcsec, period: 0.2}
magnetometer: {noise: 50 nT}
magnetorquers:
  - {axis: [1, 0, 0], max_dipole: 0.3}  # A m^2
  - {axis: [0, 1, 0], max_dipole: 0.3}
  - {axis: [0, 0, 1], max_dipole: 0.3}
