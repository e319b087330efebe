"""User association: FAPs vote on which UEs to serve."""
