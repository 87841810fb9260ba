"""A simulated shop with a planted fault."""
