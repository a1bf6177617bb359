"""The latency profiler."""
