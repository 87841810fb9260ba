"""Tunes retrieval on queries whose right document is known."""
