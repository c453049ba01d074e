# A sine of another period about each axis.
satellite: 6u
duration: 60
setpoints:
  - {time: 0, sine: {amplitude: [0.02, 0.02, 0.02], period: [12, 17, 23]}}
