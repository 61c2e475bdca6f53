"""Serving live recommendations on Ray Serve. Only `deploy` and `deployments` import Ray."""
