"""Every door to the outside, one folder each."""
