"""Stands in for nvpmodel. The file $FAKE_ROOT/mode holds the mode. There are four, and mode 0 needs a restart."""

import os
import sys
from pathlib import Path

MODE = Path(os.environ["FAKE_ROOT"], "mode")

if sys.argv[1] == "-q":
    print(f"NV Power Mode: MODE_15W\n{MODE.read_text()}")
elif int(sys.argv[2]) > 3:
    sys.exit("NVPM ERROR: request for bad power mode")
elif sys.argv[2] == "0" and sys.stdin.readline().strip() not in ("YES", "yes"):
    sys.exit("NVPM WARN: DO YOU WANT TO REBOOT NOW? enter YES/yes to confirm:\nNVPM ERROR: bad input!")
else:
    MODE.write_text(sys.argv[2])
