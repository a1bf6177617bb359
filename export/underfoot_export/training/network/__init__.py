"""cells-context: a small convolutional net over the grid of cells. Only training one from nothing needs torch."""
