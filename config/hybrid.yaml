# The PID flies a simulated satellite, and the network may correct it by a set share of each wheel's torque.
#   ros2 launch neurosat_ros sim_hybrid.launch.py params_file:=hybrid.yaml
# simulation.yaml explains the other parameters.
/**:
  ros__parameters:
    scenario: demo
    mode: hybrid
    authority: 0.25  # from 0, the PID alone, to 1. It can be set in flight
