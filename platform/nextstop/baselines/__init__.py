"""Other recommenders to compare with, behind one interface."""
