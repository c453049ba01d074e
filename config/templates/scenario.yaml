# To use a key below, take the "# " off the start of its lines.
name: My scenario

# How often the controller runs.
period: 10 Hz

# How it starts; at rest unless given.
initial: {rate: [1 deg/s, 0, 0]}

# A steady torque from outside.
external_torque: [0.01 mNm, 0, 0]

# Kinds: dead, weak, stalled, speed_spike, gyro_dropout.
faults:
  - {time: 30, kind: weak, wheel: 0, factor: 0.5}

# `neurosat bench --scenario THIS_FILE` gives a verdict on each.
requirements:
  - {name: steady, error: rate, index: ape, limit: 0.5 deg/s, probability: 0.95, after: 10}
  - {name: wheels, error: wheel_speed, limit: 5000 rpm}

# By how much its episodes differ, plus or minus. These are the defaults.
dispersions: {inertia: 10 %, wheel_gain: 10 %, wheel_axis: 1 deg, friction: 30 %}
