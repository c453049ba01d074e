# From a tumble that is beyond the wheels to nadir pointing: the magnetorquers take the momentum out.
satellite: 3u-coils
duration: 90 min
sample_period: 1
epoch: 2026-06-21T09:30:00Z
orbit: {altitude: 500 km, inclination: 97.4 deg, ascending_node: 75 deg}
initial:
  rate: [45 deg/s, -35 deg/s, 30 deg/s]
setpoints:
  - {time: 0, point: {axis: [0, 0, 1], at: nadir}}
