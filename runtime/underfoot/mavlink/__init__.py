"""MAVLink 2 with one autopilot, over a serial port or UDP."""
