"""What learners read: values that a FAP works out from its view."""
