# Ten minutes in orbit with pointing requirements, for `neurosat bench --scenario imaging`.
satellite: 3u-coils
duration: 10 min
epoch: 2026-06-21T09:30:00Z
orbit: {altitude: 500 km, inclination: 97.4 deg, ascending_node: 75 deg}
setpoints:
  - {time: 0, point: {axis: [0, 0, 1], at: nadir}}
requirements:
  - {name: imaging, error: attitude, index: ape, limit: 0.1 deg, probability: 0.95, after: 200}
  - {name: smear, error: attitude, index: rpe, window: 2 s, limit: 90 arcsec, probability: 0.95, after: 200}
  - {name: slew, error: attitude, index: settling, band: 0.5 deg, limit: 90 s}
  - {name: wheels, error: wheel_speed, limit: 5000 rpm}
