# A day of nadir pointing under every disturbance, while the magnetorquers keep the wheels from filling.
satellite: 3u-coils
duration: 24 h
sample_period: 10
epoch: 2026-06-21T09:30:00Z
orbit: {altitude: 500 km, inclination: 97.4 deg, ascending_node: 75 deg}
setpoints:
  - {time: 0, point: {axis: [0, 0, 1], at: nadir}}
