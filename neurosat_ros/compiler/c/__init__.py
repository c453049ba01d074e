"""The parts of `c_source`: from a graph to statements, and from those to loops with names."""
