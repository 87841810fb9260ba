"""How anything that is learnt from a team is tried, promoted and undone."""
