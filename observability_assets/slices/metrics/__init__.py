"""Which attribute values account for the change in a labelled metric, or in the ratio of two."""
