# A 3U as most universities fly one: no star tracker, but six sun sensors, a magnetometer and a consumer gyro.
mass: 4  # kg
inertia:  # kg m^2, wheels locked
  - [0.034, 0, 0.0005]
  - [0, 0.035, 0]
  - [0.0005, 0, 0.0075]
size: [0.1, 0.1, 0.34]  # m
center_of_mass: [2 mm, -1 mm, 15 mm]  # from the middle of that box
residual_dipole: [0.01, 0, 0.005]  # A m^2
wheels:
  layout: orthogonal
  inertia: 2.4e-5  # kg m^2
  max_torque: 4 mNm
  max_speed: 6000 rpm
  coulomb_friction: 5.0e-5  # N m
  viscous_friction: 1.0e-7  # N m s
  lag: 30 ms
  delay: 50 ms
  speed_noise: 0.2  # rad/s
max_rate: 3 deg/s  # of a slew
gyro: {noise_density: 0.01 deg/s/√Hz, bias_walk: 1.0e-6}
sun_sensors:
  - &sensor {axis: [1, 0, 0], field_of_view: 60 deg, noise: 0.5 deg}
  - {<<: *sensor, axis: [-1, 0, 0]}
  - {<<: *sensor, axis: [0, 1, 0]}
  - {<<: *sensor, axis: [0, -1, 0]}
  - {<<: *sensor, axis: [0, 0, 1]}
  - {<<: *sensor, axis: [0, 0, -1]}
magnetometer: {noise: 300 nT}
magnetorquers:
  - {axis: [1, 0, 0], max_dipole: 0.3}  # A m^2
  - {axis: [0, 1, 0], max_dipole: 0.3}
  - {axis: [0, 0, 1], max_dipole: 0.3}
