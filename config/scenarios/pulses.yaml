# Pulses of four seconds, under a changing external torque.
satellite: 6u
duration: 60
setpoints:
  - {time: 2, pulse: {amplitude: [0.02, -0.015, 0.01], width: 4, period: 10}}
disturbances:
  - {time: 0, torque: [2e-5, -1e-5, 1e-5], sine: {amplitude: [3e-5, 3e-5, 3e-5], period: 25}}
