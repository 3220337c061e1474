"""What `train` can be asked for. Each task fits, evaluates and has its own words."""
