"""What people said about incidents, and what is learnt from it."""
