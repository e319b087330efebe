"""Central networks that turn the agents' Q-values into one loss."""
