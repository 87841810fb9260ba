"""All that a model may be told of a window, gathered once."""
