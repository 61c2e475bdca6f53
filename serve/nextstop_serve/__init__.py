"""Serving live recommendations on Ray Serve. Only `actors`, `deployments` and `server` import Ray."""
