# From nadir to a ground station that passes almost overhead, and then to the Sun.
satellite: 3u-coils
duration: 22 min
sample_period: 0.5
epoch: 2026-06-21T09:30:00Z
orbit: {altitude: 500 km, inclination: 97.4 deg, ascending_node: 75 deg}
setpoints:
  - {time: 0, point: {axis: [0, 0, 1], at: nadir}}
  - {time: 480, point: {axis: [0, 0, 1], at: {latitude: 49.8 deg, longitude: 10 deg}}}
  - {time: 1100, point: {axis: [1, 0, 0], at: sun, secondary: {axis: [0, 0, 1], at: nadir}}}
