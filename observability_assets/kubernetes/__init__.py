"""A cluster's state and changes over time, and what is wrong in it."""
