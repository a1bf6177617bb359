"""What the vehicle tells of itself, and the links that it tells it over."""
