"""Labelled frames to models. `job.run` is the way in, and `methods` lists what it can train."""
