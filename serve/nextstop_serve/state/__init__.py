"""The live state on disk: its database and snapshot, and exporting, restoring and erasing from them."""
