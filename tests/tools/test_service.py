import os
import signal
import socket
import subprocess
import sys

import onnxruntime
import psutil
import pytest

from fakes import eventually, free_port
from underfoot import Labeler, UnderfootError


@pytest.fixture
def service(tmp_path):
    """Starts it, and gives what it tells systemd next."""
    started = []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0underfoot-service-test-{os.getpid()}")
        systemd.settimeout(90)

        def start(config):
            own = f"[ros]\nconnect = []\nlisten = ['tcp/127.0.0.1:{free_port()}']\n[view]\nport = {free_port()}\n"
            (tmp_path / "v.toml").write_text(config + own)
            environment = {"NOTIFY_SOCKET": f"@underfoot-service-test-{os.getpid()}", "STATE_DIRECTORY": str(tmp_path)}
            command = [sys.executable, "-m", "underfoot_tools", "service", "--config", tmp_path / "v.toml"]
            started.append(psutil.Popen(command, env=os.environ | environment, stderr=subprocess.DEVNULL))
            return started[0], lambda: systemd.recv(4096).decode()

        yield start
    started[0].terminate()
    assert started[0].wait(20) == 0


def test_it_is_ready_without_its_camera_and_feeds_the_watchdog(service):
    process, told = service("[source]\naddress = '/dev/no-such-camera'\n")
    assert "READY=1" in told()
    later = eventually(lambda: "cannot open the camera" in (text := told()) and text)
    assert later.startswith("STATUS=stale: ") and later.endswith("\nWATCHDOG=1")
    (outputs,) = process.children()
    assert [link.laddr.ip for link in process.net_connections() + outputs.net_connections()] == ["127.0.0.1"] * 2


def test_it_labels_on_when_it_cannot_write_and_saves_its_ring_when_asked(service, tmp_path):
    (tmp_path / "file").touch()
    process, told = service("[source]\naddress = 'sim:'\nsize = [160, 120]\n[record]\nfile = 'file/r.mcap'\n")
    eventually(lambda: (text := told()).startswith("STATUS=ok") and "Recorder not written" in text)
    process.send_signal(signal.SIGUSR1)
    eventually(lambda: list(tmp_path.glob("faults/fault_*.mcap")))


def test_a_provider_that_is_missing_or_does_not_start_is_an_error(monkeypatch):
    assert Labeler("surf-mlp", provider="CPUExecutionProvider").classes
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(UnderfootError, match=r"has \(cpu\), found CUDA"):
        Labeler("surf-mlp", provider="CUDA")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    with pytest.raises(UnderfootError, match="does not start"), pytest.warns(UserWarning):
        Labeler("surf-mlp", provider="cuda")
