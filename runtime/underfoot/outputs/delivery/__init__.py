"""Taking reports to their sinks: on threads, or first through shared memory to a process of their own."""
