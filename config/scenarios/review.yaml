# A scan at 1 deg/s with requirements, for `neurosat bench --scenario review`.
satellite: 6u  # a preset's name, or a file beside this one
duration: 90 s
setpoints:  # each holds from its time until the next
  - {time: 0, rate: [0, 0, 0]}
  - {time: 10, rate: [1 deg/s, 0, 0]}
  - {time: 60, rate: [0, 0, 0]}
requirements:
  - {name: scan rate, error: rate, index: ape, limit: 0.02 deg/s, probability: 0.95, after: 20, before: 60}
  - {name: jitter, error: rate, index: rpe, window: 2 s, limit: 0.015 deg/s, probability: 0.95, after: 20, before: 60}
  - {name: settling, error: rate, index: settling, band: 0.05 deg/s, limit: 5 s, probability: 0.95, after: 10}
  - {name: wheels, error: wheel_speed, limit: 4000 rpm, probability: 0.95}
