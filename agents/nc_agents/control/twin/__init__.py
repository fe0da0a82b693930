"""The twin: a neural model of a plant, learned within the budget, that can adapt in an episode."""
