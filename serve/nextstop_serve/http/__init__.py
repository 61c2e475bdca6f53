"""The HTTP application: routes, their bodies, and what every request passes first. Start at `app.create_app`."""
