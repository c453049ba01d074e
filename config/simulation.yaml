# The network flies a simulated satellite. Copy this file, edit it, and give it to any of:
#   ros2 launch neurosat_ros sim_neuro.launch.py params_file:=simulation.yaml
#   neurosat run --params-file simulation.yaml
#   ros2 run neurosat_ros simulator --ros-args --params-file simulation.yaml
# Launch arguments and options override it. Paths are from the folder that you start in.
/**:
  ros__parameters:
    scenario: demo  # a preset (`neurosat list`) or a file; manual waits for rate_setpoint
    satellite: ""  # a preset or a file; empty for the scenario's
    wheels: ""  # orthogonal, pyramid, tetrahedral, skew, six or a file; empty for the satellite's
    controller: neural  # a name or a model file
    mode: neural  # who commands: neural, hybrid or pid
    speed: 1.0  # a multiple of real time, or max
    period: 0.0  # of the controller, s; 0 for the scenario's
    duration: 0.0  # s; 0 for the scenario's
    record: ""  # the folder to create; empty for runs/DATE-TIME, or false for no recording
    plot: false  # whether to open rqt
    network: local  # this machine only; ros for your own DDS settings
