"""The ground-vehicle paper's methods, which classify SURF points."""
