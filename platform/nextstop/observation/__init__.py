"""What the policy sees: candidates, their features, and the reasons to give for them."""
