"""Start the nodes of a run and see them to its end, from `ros2 launch` or `neurosat run`."""
