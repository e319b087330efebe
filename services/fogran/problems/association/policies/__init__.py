"""Rules that need no training, and the central yardsticks."""
