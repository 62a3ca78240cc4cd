"""Calibration from end to end: the steps in order, and the output folder."""
