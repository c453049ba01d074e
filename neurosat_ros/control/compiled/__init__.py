"""The compiled twin of the neural controller, which flies it. A test holds it equal to the plain code, which trains it.

Each file mirrors the module of its name, one member `b` of the batch at a time, and changes the state in place.
"""
