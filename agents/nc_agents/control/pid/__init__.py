"""The PID, and the controllers that are built on it."""
