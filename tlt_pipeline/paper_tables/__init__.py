"""The time-lapse paper's Tables 2 to 7, for any season."""
