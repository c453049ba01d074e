"""What passes between the nodes: messages, samples, and the time and pace at which they go."""
