"""What runs on the laptop: making a kit, and getting it into an image, onto a card or over ssh.

Only `first_boot` runs on the board. It is here because the units of flashed images name it.
"""
