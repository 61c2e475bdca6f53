"""Serving live recommendations on Ray Serve. Only `deployments` and `server` import Ray."""
