# A 6U whose camera must stay off the Sun, with a star tracker that the Sun, the Earth and a quick slew blind.
mass: 12  # kg
inertia:  # kg m^2, wheels locked
  - [0.1, 0.001, -0.002]
  - [0.001, 0.13, 0.001]
  - [-0.002, 0.001, 0.05]
size: [0.23, 0.1, 0.34]  # m
center_of_mass: [4 mm, -2 mm, 10 mm]  # from the middle of that box
residual_dipole: [0.02, 0, 0.01]  # A m^2
wheels:
  layout: pyramid
  inertia: 8.0e-5  # kg m^2
  max_torque: 7 mNm
  max_speed: 6000 rpm
  coulomb_friction: 1.0e-4  # N m
  viscous_friction: 2.0e-7  # N m s
  lag: 30 ms
  delay: 50 ms
  speed_noise: 0.1  # rad/s
max_rate: 3 deg/s  # of a slew
gyro: {noise_density: 0.15 deg/√h, bias_walk: 1.0e-6}
star_tracker:
  axis: [0, 1, 0]
  noise: [6 arcsec, 40 arcsec, 6 arcsec]
  period: 0.2
  delay: 0.1
  max_rate: 1 deg/s
  sun_exclusion: 40 deg
  earth_exclusion: 15 deg  # from the limb
sun_sensors:
  - &diode {kind: cosine, axis: [1, 0, 0], noise: 2 deg}
  - {<<: *diode, axis: [-1, 0, 0]}
  - {<<: *diode, axis: [0, 1, 0]}
  - {<<: *diode, axis: [0, -1, 0]}
  - {<<: *diode, axis: [0, 0, 1]}
  - {<<: *diode, axis: [0, 0, -1]}
magnetometer: {noise: 100 nT}
keep_out:
  - {name: camera, axis: [0, 0, 1], body: sun, angle: 35 deg}
magnetorquers:
  - {axis: [1, 0, 0], max_dipole: 0.6}  # A m^2
  - {axis: [0, 1, 0], max_dipole: 0.6}
  - {axis: [0, 0, 1], max_dipole: 0.6}
