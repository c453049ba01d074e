"""The ROS nodes and the description of their graph."""
