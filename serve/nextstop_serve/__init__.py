"""Serving live recommendations on Ray Serve. Only `actors`, `deployments`, `server` and `sharing` import Ray."""
