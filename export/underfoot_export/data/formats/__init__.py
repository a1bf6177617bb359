"""Labels as the labelling tools and the public datasets save them."""
