"""The `berry_detector` stage: learn from clicks to find berries, and search photos for them."""
