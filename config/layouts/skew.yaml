# Three wheels on the body axes, and a spare on their diagonal.
wheels:
  - {axis: [1, 0, 0]}
  - {axis: [0, 1, 0]}
  - {axis: [0, 0, 1]}
  - {axis: [1, 1, 1]}
