"""The rules of the game: physics, admission, rewards and measures."""
