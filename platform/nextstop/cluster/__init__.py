"""Starting or joining Ray (`session.ray_session`), and watching it. Nothing else in the library imports Ray."""
