# A 6U CubeSat with two deployed solar wings, which bend.
mass: 12  # kg
inertia:  # kg m^2, of the whole satellite with its wings out and its wheels locked
  - [0.42, 0.001, -0.002]
  - [0.001, 0.15, 0.001]
  - [-0.002, 0.001, 0.35]
modes:  # with the hub held; the wings lie along y
  - {frequency: 1.1 Hz, damping: 0.7 %, axis: [1, 0, 0], share: 55 %}  # flapping
  - {frequency: 3.4 Hz, damping: 1 %, axis: [0, 0, 1], share: 45 %}  # in their own plane
  - {frequency: 5.2 Hz, damping: 1 %, axis: [0, 1, 0], share: 8 %}  # twisting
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
max_rate: 3 deg/s
gyro: {noise_density: 0.15 deg/√h, bandwidth: 15 Hz, delay: 5 ms}
star_tracker: {noise: 20 arcsec, period: 0.2}
