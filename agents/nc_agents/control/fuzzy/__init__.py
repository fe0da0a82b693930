"""Fuzzy control, alone and with a network in each of its three parts."""
