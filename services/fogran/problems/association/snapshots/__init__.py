"""Drawing or reading channels, requests and caches."""
