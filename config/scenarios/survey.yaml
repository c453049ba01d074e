# The camera goes around the Sun to a star, and then images three places on a morning pass.
satellite: 6u-camera
duration: 20 min
sample_period: 0.5
epoch: 2026-06-21T05:50:00Z
orbit: {altitude: 500 km, inclination: 97.4 deg, ascending_node: 20 deg}
setpoints:
  - {time: 0, point: {axis: [0, 0, 1], at: {right_ascension: 31.8 deg, declination: 23.5 deg}}}  # Hamal
  - {time: 330, point: {axis: [0, 0, 1], at: {latitude: 32.9 deg, longitude: 13.2 deg}}}  # Tripoli
  - {time: 640, point: {axis: [0, 0, 1], at: {latitude: 48.1 deg, longitude: 11.6 deg}}}  # Munich
  - {time: 870, point: {axis: [0, 0, 1], at: {latitude: 60.4 deg, longitude: 5.3 deg}}}  # Bergen
requirements:  # for `neurosat bench --scenario survey`
  - {name: sun, error: keep_out, cone: camera}
  - {name: Tripoli, error: attitude, across: z, limit: 0.2 deg, after: 490, before: 550}
  - {name: Munich, error: attitude, across: z, limit: 0.2 deg, after: 735, before: 795}
  - {name: Bergen, error: attitude, across: z, limit: 0.2 deg, after: 935, before: 995}
