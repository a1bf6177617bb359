"""A live view in a browser."""
