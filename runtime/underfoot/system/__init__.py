"""What underfoot needs of the operating system: files, names, processes and scheduling."""
