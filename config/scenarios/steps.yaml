# A step about each axis, then about all three.
satellite: 6u
duration: 60
setpoints:
  - {time: 2, rate: [0.04, 0, 0]}
  - {time: 14, rate: [0, 0.04, 0]}
  - {time: 26, rate: [0, 0, 0.04]}
  - {time: 38, rate: [-0.03, 0.02, -0.02]}
  - {time: 50, rate: [0, 0, 0]}
