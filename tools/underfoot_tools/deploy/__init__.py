"""Getting a release onto a vehicle computer, and keeping it running there.

A first boot runs `first_boot`, `power`, `installer`, `store` and `kit` before any library is there, so they use none.
"""
