"""A simulated robot and a virtual board."""
