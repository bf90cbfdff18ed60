"""Building and calling TensorFlow graphs: the session, gradient steps, and the layers of every network."""
