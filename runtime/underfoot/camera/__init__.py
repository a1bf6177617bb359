"""The camera's geometry: its lens, its mounting, and the rays from its picture to the ground."""
