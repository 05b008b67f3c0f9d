"""The `traits` stage: what a breeder can select on, by plot and by variety."""
