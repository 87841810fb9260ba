"""Thin callers of the stages."""
