"""The FAPs' built-in agents."""
