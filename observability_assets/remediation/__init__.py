"""From an answer to a proposed fix, the verdict of a person, and what follows from that."""
