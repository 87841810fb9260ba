"""Minute rollups, and the detectors that judge them."""
