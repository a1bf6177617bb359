"""A Jetson AGX Orin's Python and processor, as far as a program under QEMU can tell."""

import shutil
import subprocess

from debian import BUILD, arm_qemu, arm_root, emulating

CORES = 12
FEATURES = "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp"


def jetson_python(folder):
    """A script that runs it, and its version."""
    root = arm_root()
    for name in ("lib", "usr", "etc"):
        (folder / name).symlink_to(root / name)
    # QEMU makes up a /proc/cpuinfo from the host's cores. A copy that does not know that name reads ours.
    qemu = folder / "qemu"
    qemu.write_bytes(arm_qemu().read_bytes().replace(b"/proc/cpuinfo\0", b"/proc/nothing\0"))
    qemu.chmod(0o755)
    python = _python_3_10() or root / "usr/bin/python3.11"
    script = emulating(folder / "python", python, qemu=qemu, root=folder, cpu="cortex-a76")
    return script, python.name.removeprefix("python")


def _python_3_10():
    """From conda-forge, since Debian has none. Without micromamba, 3.11 runs the same libraries instead."""
    python = BUILD / "python3.10-arm64/bin/python3.10"
    if not python.exists() and shutil.which("micromamba"):
        options = ["--yes", "--quiet", "--no-pyc", "--platform=linux-aarch64", "--channel=conda-forge"]
        subprocess.run(["micromamba", "create", *options, "--prefix", python.parents[1], "python=3.10"], check=True)
    return python if python.exists() else None


def set_online(folder, *runs):
    """As nvpmodel does. Each run is a range of cores. QEMU looks in the folder before it looks in / itself."""
    online = [core for run in runs for core in run]
    files = {
        "possible": f"0-{CORES - 1}",
        "present": f"0-{CORES - 1}",
        "online": ",".join(f"{run[0]}-{run[-1]}" for run in runs),
        "kernel_max": 255,
    }
    for core in range(CORES):
        first = core - core % 4
        files[f"cpu{core}/cpufreq/cpuinfo_max_freq"] = 2201600
        files[f"cpu{core}/cpufreq/cpuinfo_min_freq"] = 115200
        if core in online:
            files[f"cpu{core}/topology/physical_package_id"] = core // 4
            files[f"cpu{core}/topology/core_siblings_list"] = f"{first}-{first + 3}"
            files[f"cpu{core}/topology/cluster_cpus_list"] = f"{first}-{first + 3}"
    shutil.rmtree(folder / "sys", ignore_errors=True)
    for name, value in files.items():
        path = folder / "sys/devices/system/cpu" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")
    (folder / "proc").mkdir(exist_ok=True)
    (folder / "proc/cpuinfo").write_text("".join(map(_described, online)))


def _described(core):
    return (
        f"processor\t: {core}\nBogoMIPS\t: 62.50\nFeatures\t: {FEATURES}\nCPU implementer\t: 0x41\n"
        "CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd42\nCPU revision\t: 1\n\n"
    )
