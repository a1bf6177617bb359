"""Frames from files."""
