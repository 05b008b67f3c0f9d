"""How many days a plot is ahead of its variety, and whether it is off course."""
