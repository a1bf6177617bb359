"""Benchmarks, run by `make bench` or `python -m benchmarks` in a checkout. Data and rivals are given by path.

Each suite is a module with a function `run`, which takes a `Setup` and yields tables.
"""

SUITES = (
    *("models", "travel", "robustness", "hidden", "papers", "learning", "teaching", "landing", "descents"),
    "aerial",
    *("startup", "sources", "commands", "whole_run", "outputs", "service", "soak", "driving", "geometry", "driven"),
)
