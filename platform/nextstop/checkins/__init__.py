"""Check-ins, from files or one at a time. Start at `reader.read_checkins`, which gives a `stream.Checkins`."""
