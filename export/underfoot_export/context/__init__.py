"""cells-context: a small convolutional net over the grid of cells. Only this package needs torch."""
