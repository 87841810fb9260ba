class LabError(Exception):
    """The lab cannot go on. The message says why, and what to do."""
