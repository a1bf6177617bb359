"""Taking a recording through the loop as it went at the time."""
