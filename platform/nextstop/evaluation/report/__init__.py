"""The pages that show a run or a comparison. Start at `pages`."""
