"""From signals and topology to ranked causes."""
