"""What runs while serving: the one writer `live_graph`, its event log, and the replicas and learner that follow it."""
