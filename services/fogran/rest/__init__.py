"""What every service's REST API shares: access, guards and answers."""
