"""Studies of settings: what to try, how a trial is judged, and the results. Ray Tune runs them, elsewhere."""
