"""Splitting CSV, JSON Lines, Parquet and tables in memory into columns. Start at `files.open_part`."""
