"""Live sensors."""
