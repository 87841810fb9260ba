class InputError(Exception):
    """A mistake that the user can mend. The message is one line: the cause and the way out."""
