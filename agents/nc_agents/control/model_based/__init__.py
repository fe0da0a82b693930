"""Controllers that drive all inputs at once, by way of a neural model of the plant."""
