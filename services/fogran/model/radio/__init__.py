"""Path loss, fading and precoding."""
