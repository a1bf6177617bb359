"""Where underfoot's files are on a board. Each path starts from the board's root, without a slash."""

HOME = "opt/underfoot"
STATE = "var/lib/underfoot"
FLASHED_KIT = "var/lib/underfoot-kit.zip"
BOOT_CONFIG = "boot/firmware/config.txt"

UNITS = "etc/systemd/system"
WANTED = f"{UNITS}/multi-user.target.wants"  # a unit that is linked here starts at boot
SERVICE = "underfoot.service"
FIRST_BOOT = "underfoot-first-boot.service"
