"""`underfoot teach`: a page on which strokes teach a model new ground."""
