"""The inside of `Guard`: read a batch, scan it once, and apply the policy to what was found."""
