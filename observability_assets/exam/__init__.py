"""Scores the rankers against an answer key. No earlier stage can import this one."""
