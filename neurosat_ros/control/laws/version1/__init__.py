"""Version 1 of `neural` and `self-tuning`, for the models that users have stored.

Their weights steer a filter for each wheel and each axis, and mean nothing to the joint filter of later versions. So
this code is frozen: its constants are those that the weights were trained with.
"""
