"""Reinforcement learning. These agents serve any Gymnasium env with suitable spaces."""
