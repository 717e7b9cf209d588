"""From labels to calibrations."""
