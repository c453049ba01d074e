# A 150 kg imager with two solar panels, whose unbalanced wheels shake its camera.
mass: 150  # kg
inertia:  # kg m^2, of the whole satellite with its panels out and its wheels locked
  - [24, 0.3, -0.2]
  - [0.3, 13, 0.1]
  - [-0.2, 0.1, 21]
center_of_mass: [0, 0, 50 mm]
modes:  # with the hub held; the panels lie along y
  - {frequency: 1.6 Hz, damping: 0.5 %, axis: [1, 0, 0], share: 30 %}  # flapping
  - {frequency: 4.5 Hz, damping: 0.5 %, axis: [0, 0, 1], share: 25 %}  # in their own plane
  - {frequency: 42 Hz, damping: 1 %, axis: [1, 2, 0], share: 3 %}  # the telescope on its mounts
wheels:
  - &wheel
    axis: [1, 1, 1]
    position: [0.2, 0.2, -0.3]  # m
    inertia: 6.4e-3  # kg m^2
    max_torque: 0.1  # N m
    max_speed: 6000 rpm
    coulomb_friction: 1.2e-3  # N m
    viscous_friction: 3.0e-6  # N m s
    lag: 20 ms
    delay: 20 ms
    speed_noise: 0.05  # rad/s
    static_imbalance: 2 g mm
    dynamic_imbalance: 300 g mm^2
  - {<<: *wheel, axis: [-1, 1, 1], position: [-0.2, 0.2, -0.3]}
  - {<<: *wheel, axis: [-1, -1, 1], position: [-0.2, -0.2, -0.3]}
  - {<<: *wheel, axis: [1, -1, 1], position: [0.2, -0.2, -0.3]}
max_rate: 2 deg/s
gyro: {noise_density: 0.02 deg/√h, bandwidth: 20 Hz, delay: 4 ms, scale_error: 200 ppm}
star_tracker: {noise: 5 arcsec, period: 0.2}
