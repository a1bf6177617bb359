"""Debian file systems for the emulators, built once and kept in build/."""

import shutil
import subprocess
from pathlib import Path

from stock_images import make_image, tool

BUILD = Path(__file__).parents[2] / "build" / "emulated"
# vivid's own still bars look like a frozen camera. These are checkers of 16 pixels, which drift across and down.
MOVING_PICTURE = (
    'ACTION=="add", SUBSYSTEM=="video4linux", RUN+="/usr/bin/v4l2-ctl --device=$devnode '
    '--set-ctrl=test_pattern=10,osd_text_mode=1,horizontal_movement=4,vertical_movement=4,contrast=80"\n'
)


def bootstrapped(name, suite, *options):
    folder = BUILD / name
    partial = BUILD / f"{name}.partial"
    if not folder.exists():
        shutil.rmtree(partial, ignore_errors=True)
        BUILD.mkdir(parents=True, exist_ok=True)
        subprocess.run(["mmdebstrap", "--quiet", *options, suite, partial], check=True)
        partial.rename(folder)
    return folder


def arm_root():
    root = bootstrapped("arm64", "bookworm", "--variant=extract", "--arch=arm64", "--include=python3.11,libstdc++6")
    for link in root.rglob("*"):  # absolute links would lead to the host's files
        if link.is_symlink() and link.readlink().is_absolute() and not link.readlink().is_relative_to(root):
            target = root / link.readlink().relative_to("/")
            link.unlink()
            link.symlink_to(target)
    return root


def arm_qemu():
    """Debian 13's, since 12's crashes in onnxruntime."""
    return bootstrapped("qemu", "trixie", "--variant=extract", "--include=qemu-user") / "usr/bin/qemu-aarch64"


def emulating(script, program, *, qemu, root, cpu):
    """Writes a script that runs an arm64 Python. It is its `sys.executable`, so that it can start another."""
    command = f'env PYTHONHOME="{program.parents[1]}" "{qemu}" -0 "{script}" -cpu {cpu} -L "{root}" "{program}" "$@"'
    script.write_text(f"#!/bin/sh\nunset OPENBLAS_CORETYPE\nexec {command}\n")
    script.chmod(0o755)
    return script


def arm_python():
    """A script that runs Bookworm's arm64 Python, on a Raspberry Pi 4's processor."""
    root = arm_root()
    return emulating(BUILD / "python-arm64", root / "usr/bin/python3.11", qemu=arm_qemu(), root=root, cpu="cortex-a72")


def stock_pc():
    """The image, its kernel and its initial RAM disk. Like a stock board image, it has Python but no pip."""
    packages = "systemd-sysv,udev,dbus,kmod,python3,linux-image-amd64,openssh-server,openssh-client,v4l-utils,sudo"
    root = bootstrapped("amd64", "bookworm", "--variant=minbase", f"--include={packages}")
    image = BUILD / "stock.img"
    if not image.exists():
        (root / "etc/fstab").write_text("/dev/vda1 /boot/firmware vfat ro 0 0\n")
        (root / "boot/firmware").mkdir(exist_ok=True)
        (root / "etc/hostname").write_text("vehicle\n")
        (root / "etc/modules-load.d/vivid.conf").write_text("vivid\n")
        (root / "etc/modprobe.d/vivid.conf").write_text("options vivid node_types=1 num_inputs=1 input_types=0\n")
        (root / "etc/udev/rules.d/60-vivid.rules").write_text(MOVING_PICTURE)
        tool("systemctl", f"--root={root}", "mask", "apt-daily.timer", "apt-daily-upgrade.timer", "getty.target")
        make_image(BUILD / "stock.partial", root, 2600).rename(image)
    return image, next(root.glob("boot/vmlinuz-*")), next(root.glob("boot/initrd.img-*"))
