"""The `ripeness` stage: how red each plot is, when it is at risk, and how the varieties compare."""
