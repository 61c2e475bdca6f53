"""Writing files privately and whole (`atomic.staged`): tables, tensors, checksums, and the folders of results."""
