"""What the loop derives from a label map: a cost grid for a ground robot, and landing sites for a drone."""
