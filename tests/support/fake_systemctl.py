"""Stands in for systemctl: it runs the unit's own steps once, in systemd's order, on the board at $FAKE_ROOT."""

import os
import socket
import subprocess
import sys

ROOT = os.environ["FAKE_ROOT"]
CURRENT = f"{ROOT}/opt/underfoot/current"


def guard(step, **environment):
    subprocess.run([f"{CURRENT}/guard", step], env=os.environ | {"UNDERFOOT_TRIAL_S": "0"} | environment, check=True)


def becomes_ready():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0underfoot-test-{os.getpid()}")
        listener.settimeout(0.1)
        environment = {"NOTIFY_SOCKET": f"@underfoot-test-{os.getpid()}", "STATE_DIRECTORY": f"{ROOT}/state"}
        command = [f"{CURRENT}/underfoot", "service", "--config", f"{CURRENT}/settings/vehicle.toml"]
        with subprocess.Popen(command, env=os.environ | environment) as service:
            while service.poll() is None:
                try:
                    if b"READY=1" in listener.recv(4096):
                        service.kill()
                        return True
                except TimeoutError:
                    pass
    return False


if "reboot" in sys.argv:
    with open(f"{ROOT}/reboots", "a") as reboots:
        reboots.write("reboot\n")
elif sys.argv[1] == "restart":
    guard("starting")
    if os.environ.get("FAKE_WITHOUT_SERVICE") or becomes_ready():
        guard("ready", MAINPID=str(os.getpid()))
    else:
        guard("stopped", SERVICE_RESULT="exit-code")
        sys.exit(1)
elif sys.argv[1] == "show":
    status = os.environ.get("FAKE_STATUS", "ok: 30 frames/s")
    print(f"ActiveState=active\nResult=success\nNRestarts=0\nStatusText={status}")
