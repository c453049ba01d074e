"""A multiplicative extended Kalman filter of the attitude and the sensors' biases (Markley and Crassidis, chapter 6).

`filter.py` runs it. The gyro predicts, and each other sensor's file has its model and its update.
"""
