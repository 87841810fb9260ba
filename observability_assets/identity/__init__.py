"""Which service a component belongs to."""
