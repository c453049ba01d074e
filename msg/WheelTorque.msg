# The stamp is that of the sample which this command answers.
std_msgs/Header header
# Each motor's torque on its wheel, N m, in the order of the satellite file.
float64[] torque
