"""The web app that `ontoscope up` serves."""
