# Steps, a ramp and a sine. Half way a wheel dies, if the layout has one to spare.
satellite: 6u
duration: 30
setpoints:
  - {time: 0, rate: [0, 0, 0]}
  - {time: 2, rate: [0.04, 0, -0.02]}
  - {time: 7, rate: [-0.02, 0.03, 0.02], ramp: 4}
  - {time: 13, rate: [-0.02, 0.03, 0.02], sine: {amplitude: [0.015, -0.01, 0.015], period: 6}}
  - {time: 25, rate: [0, 0, 0]}
faults:
  - {time: 15, wheel: spare, kind: dead}
