"""A large pretrained network that looks at each training frame once, and hands on what it sees."""
