# The first hours, with no star tracker: the coils stop a tumble of 15 deg/s, then the Sun is faced, and then nadir.
satellite: 3u-sun
true_satellite:  # with biases that the controller is not told of
  gyro: {noise_density: 0.01 deg/s/√Hz, bias_walk: 1.0e-6, bias: [0.1 deg/s, -0.05 deg/s, 0.08 deg/s]}
  magnetometer: {noise: 300 nT, bias: [1500 nT, -800 nT, 600 nT]}
duration: 4 h
period: 1 s
epoch: 2026-06-21T09:30:00Z
orbit: {altitude: 500 km, inclination: 97.4 deg, ascending_node: 75 deg}
initial:
  rate: [10 deg/s, -9 deg/s, 6.6 deg/s]
setpoints:
  - {time: 0, detumble: true}
  - {time: 90 min, point: {axis: [1, 0, 0], at: sun}}
  - {time: 2 h, point: {axis: [0, 0, 1], at: nadir}}
requirements:  # for `neurosat bench --scenario deployment`
  - {name: nadir, error: attitude, limit: 2.5 deg, after: 130 min}
