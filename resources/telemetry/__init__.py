"""What Ontoscope records of itself: spans, counts, a log and an audit, joined by a trace id."""
