# Steps and a sine about the one axis of a table.
satellite: table
duration: 45 s
setpoints:
  - {time: 2, rate: [0, 0, 30 deg/s]}
  - {time: 10, rate: [0, 0, -30 deg/s]}
  - {time: 18, sine: {amplitude: [0, 0, 30 deg/s], period: 6}}
  - {time: 36, rate: [0, 0, 0]}
