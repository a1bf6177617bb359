"""What the shipped models need before `underfoot train`. `make models` runs it."""
