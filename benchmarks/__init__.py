"""Benchmarks, run by `make bench`. Peers and data are given by path."""
