"""Splitting CSV, JSON, Parquet, workbooks and tables in memory into columns. Start at `files.read_part`."""
