# Three wheels on the body axes. None may fail.
wheels:
  - {axis: [1, 0, 0]}
  - {axis: [0, 1, 0]}
  - {axis: [0, 0, 1]}
