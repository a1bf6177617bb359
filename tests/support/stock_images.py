"""Disk images laid out like Raspberry Pi OS: a FAT boot partition, then an ext4 root."""

import subprocess

MB = 1 << 20
BOOT_AT, BOOT_MB = 4 * MB, 64
ROOT_AT = BOOT_AT + BOOT_MB * MB
CONFIG_TXT = "dtparam=audio=on\ncamera_auto_detect=1\n[cm4]\notg_mode=1\n"


def tool(*command, **more):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, **more).stdout


def bare_root(folder, codename="bookworm", architecture="arm64", packages=("python3-picamera2",)):
    """Only what `flash` looks at."""
    for name in ("usr/lib", "var/lib/dpkg", "etc/systemd/system/multi-user.target.wants"):
        (folder / name).mkdir(parents=True)
    (folder / "usr/lib/os-release").write_text(f'PRETTY_NAME="Test"\nVERSION_CODENAME={codename}\n')
    (folder / "var/lib/dpkg/status").write_text(
        "".join(
            f"Package: {name}\nStatus: install ok installed\nArchitecture: {architecture}\n\n"
            for name in ("dpkg", "systemd", "python3", *packages)
        )
    )
    return folder


def make_image(path, root, root_mb, boot_files=None, label="dos"):
    with path.open("wb") as image:
        image.truncate(ROOT_AT + (root_mb + 1) * MB)
    fat = "e" if label == "dos" else "U"
    table = f"label: {label}\n{BOOT_AT // 512},{BOOT_MB}M,{fat}\n{ROOT_AT // 512},{root_mb}M,L\n"
    tool("sfdisk", "-q", path, input=table.encode())
    tool("mkfs.vfat", "-F", 16, "-s", 4, "--offset", BOOT_AT // 512, path, BOOT_MB * 1024)
    for name, text in {"config.txt": CONFIG_TXT, "cmdline.txt": "rootwait\n", **(boot_files or {})}.items():
        (source := path.with_suffix(".txt")).write_text(text)
        tool("mcopy", "-i", f"{path}@@{BOOT_AT}", source, f"::{name}")
        source.unlink()
    tool("mkfs.ext4", "-qF", "-b", 4096, "-d", root, "-E", f"offset={ROOT_AT},nodiscard", path, f"{root_mb}M")
    return path


def boot_file(image, name):
    return tool("mtype", "-i", f"{image}@@{BOOT_AT}", f"::{name}").decode()


def root_file(image, name):
    return tool("debugfs", "-R", f"cat {name}", f"{image}?offset={ROOT_AT}")
