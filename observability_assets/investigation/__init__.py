"""The answer that a person reads: causes, evidence and coverage."""
