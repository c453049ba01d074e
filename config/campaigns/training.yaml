# What the shipped network was trained on: wider than `standard` in every respect. Suites are drawn equally often.
periods: 400
suites:
  mild: &mild
    inertia_scale: [0.9, 1.1]
    inertia_shape: 0.03
    wheel_gain: [0.95, 1.05]
    coulomb_friction: [0, 0.035]
    viscous_friction: [0, 0.05]
    lag: [0, 1.1]
    delay: [0, 2.2]
    gyro_noise: [0.001, 0.03]
    gyro_bias: 0.25
    speed_noise: [0.002, 0.05]
    stored_momentum: [0, 0.2]
    idle_speed: 0.25
    disturbance: [0.003, 0.025]
    size: [0.3, 8]
  dispersed: &dispersed
    <<: *mild
    inertia_scale: [0.75, 1.35]
    inertia_shape: 0.13
    axis_tilt: 3.5 deg
    wheel_gain: [0.8, 1.2]
    gyro_noise: [0.002, 0.06]
    speed_noise: [0.004, 0.05]
    stored_momentum: [0, 0.55]
    size: [0.7, 8]
  bending: # the file is silent on the modes and the gyro's filter
    <<: *dispersed
    gyro_noise: [0.002, 0.04]
    unstated_modes: 2
    gyro_lag: [0.05, 1.8]
    imbalance: [0.0003, 0.02]
    hold: [70, 160]
    sine_period: [80, 400]
  failing: &failing
    <<: *dispersed
    dead_wheel: 1
  unreliable:
    <<: *dispersed
    dead_wheel: 0.4
    weak_wheel: 0.3
    stalled_wheel: 0.3
    speed_spikes: 0.002
    shapes: [steps, ramps, sine, pulses]
  rough: &rough
    <<: *dispersed
    gyro_noise: [0.005, 0.1]
    breakaway_friction: [0.02, 0.14]
    speed_spikes: 0.006
    stored_momentum: [0, 0.12]
    idle_speed: 0.03
  rough_and_fine:
    <<: *rough
    size: [0.2, 6]
  extreme:
    <<: *dispersed
    inertia_scale: [0.42, 2.3]
    lag: [0, 1.5]
    delay: [0.5, 4.2]
    gyro_noise: [0.004, 0.25]
    speed_noise: [0.004, 0.2]
    disturbance: [0.003, 0.08]
    axis_tilt: 8 deg
    size: [0.5, 20]
    hold: [50, 130]
    sine_period: [70, 500]
  fast:
    <<: *dispersed
    dead_wheel: 0.15
    stored_momentum: [0, 0.15]
    size: [10, 70]
    momentum_used: 0.45
    hold: [140, 200]
    sine_period: [300, 900]
  # Real hardware, whose file states its friction, lag and noise, on the tasks of an orbit.
  at_rest: &real
    family: real
    inertia_scale: [0.85, 1.15]
    inertia_shape: 0.03
    axis_tilt: 0.7 deg
    wheel_gain: [0.87, 1.13]
    friction_scale: [0.6, 1.45]
    orbital_torque: [1e-6, 2e-5]
    shapes: [steady]
    rate: 0
    momentum_used: 0.5
  real_bending:
    <<: *real
    shapes: [steady, steps, steps, pass]
    hold: [120, 200]
    rate: [0.01 deg/s, 1.5 deg/s]
    unstated_modes: 2
    gyro_lag: [0.05, 1.8]
    imbalance: [0.0003, 0.02]
  slow_turn:
    <<: *real
    rate: [0.01 deg/s, 0.2 deg/s]
  crossing:
    <<: *real
    cyclic_torque: [5e-6, 8e-5]
    rate: [0, 0.1 deg/s]
  ground_pass:
    <<: *real
    shapes: [pass, pass, sine]
    sine_period: [150, 600]
    rate: [0.2 deg/s, 1.5 deg/s]
  real_steps:
    <<: *real
    shapes: [steps, ramps]
    hold: [50, 130]
    rate: [0.03 deg/s, 2 deg/s]
    stored_momentum: [0, 0.3]
    dead_wheel: 0.3
  stated_modes: # at times wrongly
    <<: *real
    family: flexible
    shapes: [steady, steps, pass]
    hold: [120, 200]
    rate: [0.01 deg/s, 1.5 deg/s]
    frequency_scale: [0.65, 1.5]
    damping_scale: [0.5, 2]
    imbalance: [0.0003, 0.02]
  worse_than_stated:
    <<: *dispersed
    family: real
    weak_wheel: 0.1
    dead_wheel: 0.2
