"""The `ontoscope` command. Commands import their stage when called, so `--help` is instant."""
