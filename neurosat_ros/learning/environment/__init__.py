"""Rate control as a task for users' networks. `neurosat_ros.gym` and `neurosat_ros.torch` are its two faces."""
