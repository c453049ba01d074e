# The satellite exactly as in its file, as in the paper's simulator.
periods: 150
suites:
  exact:
    idle_speed: 0.2
    size: [0.5, 6]
    hold: [28, 50]
    sine_period: [36, 150]
