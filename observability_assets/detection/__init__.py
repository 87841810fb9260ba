"""The detectors, which find signals in the minute rollups."""
