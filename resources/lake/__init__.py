"""The home, and the files and manifests in it."""
