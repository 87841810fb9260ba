"""An answer as a person reads it: a page, a postmortem draft and a notification."""
