"""The path from an enricher's facts, through the SHACL gate, into the graph."""
