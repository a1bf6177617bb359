"""What runs on the vehicle computer beside the loop: installing, updating, the service and its checks.

A first boot imports `installer`, `power` and `store` before any library is there.
"""
