"""Classifiers that were trained elsewhere: scikit-learn through skops, libsvm, and MLP weights."""
