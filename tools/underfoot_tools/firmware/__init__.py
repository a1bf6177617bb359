"""What the laptop and the board must agree on: kits, places on a board, profiles, settings and stock systems.

A first boot imports `boot_config`, `files`, `kit`, `places` and `programs` before any library is there.
"""
