"""What runs on the vehicle computer beside the loop."""
