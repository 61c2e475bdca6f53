"""What the policy sees of a query and of its candidates. Start at `assemble.FeatureBuffer`."""
