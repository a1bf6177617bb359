"""What a vehicle is told to do about the reports. Nothing here knows of a thread or a wire."""
