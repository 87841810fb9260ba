"""Settings, times and the errors that a user can fix."""
