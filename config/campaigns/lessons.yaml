# What the paper's networks learn from: a satellite close to its file, with setpoints that change often.
periods: 150
suites:
  lessons:
    inertia_scale: [0.95, 1.05]
    coulomb_friction: [0.005, 0.025]
    viscous_friction: 0.02
    lag: [0.3, 0.8]
    delay: [0.4, 1.2]
    gyro_noise: 0.01
    speed_noise: 0.015
    stored_momentum: [0, 0.2]
    idle_speed: 0.2
    disturbance: [0.005, 0.06]
    size: [0.5, 6]
    hold: [28, 50]
    sine_period: [36, 150]
