"""A rule base, alone and in four partnerships with a network."""
