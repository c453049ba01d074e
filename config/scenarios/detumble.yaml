# Bring a tumbling satellite to rest.
satellite: 6u
duration: 30
initial: {rate: [0.08, -0.06, 0.1]}
setpoints:
  - {time: 0, rate: [0, 0, 0]}
