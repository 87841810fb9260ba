"""The knowledge graph, in memory or on an Oxigraph server."""
