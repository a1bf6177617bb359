"""Files for the vehicle computer, read with `importlib.resources`."""
