"""The frame loop, which owns everything that depends on time."""
