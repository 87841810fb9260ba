"""Every door to the outside: settings, the lake, the graph store and source formats."""
