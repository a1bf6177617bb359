"""Varied views of labelled frames, so that a model learns the ground and not the camera."""
