# A 6U far from its file: twice the inertia about z, and wheel 1 turned by 15 degrees. Try it with learn:=true.
satellite: 6u
true_satellite:
  inertia:
    - [0.1, 0.001, -0.002]
    - [0.001, 0.13, 0.001]
    - [-0.002, 0.001, 0.1]
  wheels:
    - &wheel
      axis: [1, 1, 1]
      inertia: 8.0e-5
      max_torque: 0.007
      max_speed: 628
      coulomb_friction: 1.0e-4
      viscous_friction: 2.0e-7
      lag: 0.03
      delay: 0.05
      speed_noise: 0.1
    - {<<: *wheel, axis: [-0.3747, 0.7407, 0.5577]}
    - {<<: *wheel, axis: [-1, -1, 1]}
    - {<<: *wheel, axis: [1, -1, 1]}
duration: 150
setpoints:
  - {time: 0, sine: {amplitude: [0.04, 0.035, 0.04], period: [5, 6, 7.5]}}
