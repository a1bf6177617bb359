"""What several methods use: rows of features, a small network, an SVM, and their optimisers."""
