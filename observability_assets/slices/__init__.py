"""Slices: the attribute values that a change is confined to."""
