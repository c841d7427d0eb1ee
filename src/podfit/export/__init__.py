"""From source to specs. This runs the user's code, so only `podfit export` does it."""
