"""Image files, read as frames and written as label maps, and pictures for people."""
