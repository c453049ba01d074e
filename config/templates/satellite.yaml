# To use a key below, take the "# " off the start of its lines.
name: My satellite

# The size of the body rate that control stays within.
max_rate: 10 deg/s

# Without this, the gyro is ideal.
gyro: {noise_density: 0.15 deg/√h, bias: [0, 0, 0], range: 250 deg/s, bandwidth: 20 Hz, delay: 5 ms}

# Panels, a boom or fuel: each mode with the hub held, and the share of the inertia that swings about its axis.
modes:
  - {frequency: 2 Hz, damping: 0.5 %, axis: [1, 0, 0], share: 20 %}

# For pointing. With neither a tracker nor sun sensors, a perfect tracker is simulated.
star_tracker: {noise: 20 arcsec, period: 0.2}
magnetometer: {noise: 100 nT}

# These two need a scenario with an orbit and an epoch.
sun_sensors:
  - {axis: [1, 0, 0], field_of_view: 60 deg, noise: 0.5 deg}
keep_out:
  - {name: camera, axis: [0, 0, 1], body: sun, angle: 35 deg}

# Coils unload the wheels in a scenario with an orbit and an epoch.
magnetorquers:
  - {axis: [1, 0, 0], max_dipole: 0.3}  # A m^2
  - {axis: [0, 1, 0], max_dipole: 0.3}
  - {axis: [0, 0, 1], max_dipole: 0.3}

# On a test bench. Leave out the axis for a spherical air bearing, and give its max_tilt.
bearing: {axis: [0, 0, 1], drag: 2e-5}

# How real wheels and a real gyro are reached.
driver: {command: effort, rate: imu, rate_topic: imu/data}
