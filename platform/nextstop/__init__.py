"""An online recommender of places."""
