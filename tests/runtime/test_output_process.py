"""The outputs' own process: what reaches it, and what becomes of a run when it dies or hangs."""

import gc
import json
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from fakes import Camera, eventually, free_port, noisy, output_processes, write_calibration
from underfoot import Loop, UnderfootError, load_config, open_source
from underfoot.outputs.delivery import child
from underfoot.outputs.delivery.shared_memory import Packer, Unpacker
from underfoot.sources.memory import Frames


def logged_frames(folder):
    log = folder / "frames.jsonl"
    return [json.loads(line)["frame"] for line in log.read_text().splitlines()] if log.exists() else []


@pytest.fixture(autouse=True)
def no_process_is_left():
    gc.collect()
    yield
    gc.collect()
    assert not output_processes()


@contextmanager
def running(loop):
    thread = threading.Thread(target=loop.run)
    thread.start()
    try:
        yield
    finally:
        loop.stop()
        thread.join()


@given(st.lists(st.tuples(st.integers(0, 200_000), st.booleans()), max_size=30))
def test_what_is_unpacked_stays_whole_while_its_slots_neighbours_are_used_again(sizes_and_keeping):
    packer, kept = Packer(), {}
    unpacker = Unpacker(packer.file.fileno())
    for index, (size, keep) in enumerate(sizes_and_keeping):
        unpacked = unpacker.unpack(packer.pack({"pixels": np.full(size, index, np.uint16)}))
        if keep:
            kept[index] = size, unpacked["pixels"][::2]  # a view alone must hold its slot
        del unpacked
        packer.release(unpacker.released())
    assert all(len(view) == (size + 1) // 2 and (view == index).all() for index, (size, view) in kept.items())
    packer.close()


def test_shared_memory_does_not_grow_with_the_run():
    packer = Packer()
    unpacker = Unpacker(packer.file.fileno())
    offsets = set()
    for size in range(100_000, 101_000):
        parcel = packer.pack(np.zeros(size, np.uint8))
        assert not unpacker.unpack(parcel).flags.writeable
        packer.release(unpacker.released())
        offsets.add(parcel.offset)
    assert offsets == {0}


def test_a_report_is_plain_data(scene, tmp_path):
    settings = {"mounting.calibration": str(write_calibration(tmp_path / "c.yaml"))}
    config = load_config(None, settings | {"ground.height_m": 1.4, "ground.pitch_deg": 4})
    *_, report = Loop(Frames([scene[0]] * 2), config=config)
    pickled = pickle.dumps(report)
    assert pickle.loads(pickled).row() == report.row()
    assert len(pickled) < report.pixels.nbytes + 2 * report.labels.nbytes + 200_000
    script = "import pickle, sys; pickle.load(sys.stdin.buffer); assert not {'numba', 'onnxruntime'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], input=pickled, check=True)


def test_the_process_writes_the_same_files_as_threads_and_the_caller_may_draw_on_its_reports(scene, rng, tmp_path):
    frames = [noisy(scene[0][: 100 + 40 * number], rng) for number in range(9)]
    for name, own_process in (("process", True), ("threads", False)):
        config = load_config(None, {"output.folder": str(tmp_path / name), "output.own_process": own_process})
        for report in Loop(Frames(frames), config=config):
            assert len(output_processes()) == own_process
            report.labels[:] = 7
    process, threads = (
        {p.name: p.read_bytes() for p in tmp_path.glob(f"{name}/labels/*")} for name in ("process", "threads")
    )
    assert process == threads and len(set(process.values())) == 9


@pytest.mark.parametrize(("blow", "said"), [(signal.SIGKILL, "died (Killed)"), (signal.SIGSTOP, "gave no answer")])
def test_labelling_goes_on_and_the_outputs_resume(scene, tmp_path, caplog, blow, said):
    settings = {"output.folder": str(tmp_path / "run"), "record.file": str(tmp_path / "r.mcap"), "record.raw": True}
    settings |= {"view.enabled": True, "view.port": (port := free_port()), "budget.max_age_ms": 1e4}
    loop = Loop(Camera(scene[0]), config=load_config(None, settings))
    with running(loop):
        eventually(lambda: len(logged_frames(tmp_path / "run")) > 20)
        (first,) = output_processes()
        first.send_signal(blow)
        eventually(lambda: "running again" in caplog.text, 60)
        before = len(logged_frames(tmp_path / "run"))
        eventually(lambda: len(logged_frames(tmp_path / "run")) > before + 10)
        (second,) = output_processes()
        assert not first.is_running() and [link.laddr.port for link in second.net_connections()] == [port]
    assert said in caplog.text and "Labelling goes on" in caplog.text and not loop.summary.sink_errors
    logged, missed = logged_frames(tmp_path / "run"), loop.summary.sink_drops["outputs"]
    assert logged == sorted(logged) and missed > (30 if blow == signal.SIGSTOP else 0)
    assert len(logged) + missed <= loop.summary.frames + 1  # one may be written, and not yet answered for
    assert {path.name for path in tmp_path.glob("run/*.mkv")} == {"overlay.mkv", "overlay.1.mkv"}
    recorded = [frame.number for frame in open_source(tmp_path / "r.mcap").frames()]
    assert recorded == sorted(recorded) and recorded[0] == logged[0] and recorded[-1] == logged[-1]


def test_a_run_over_files_goes_on_too_and_then_says_that_its_outputs_are_not_whole(scene, tmp_path):
    loop = Loop(Frames([scene[0][::4, ::4]] * 60), config=load_config(None, {"output.folder": str(tmp_path)}))
    with pytest.raises(UnderfootError, match="lack some frames"):
        for report in loop:
            if report.number == 20:
                output_processes()[0].kill()
    assert loop.summary.frames == 60 and logged_frames(tmp_path)[-20:] == list(range(40, 60))


def test_a_publisher_that_hangs_gets_a_new_process(scene, monkeypatch, caplog):
    hanging = "import time, underfoot.outputs.publisher as p; p.Publisher.write = lambda *_: time.sleep(99); "
    with monkeypatch.context() as patch:
        patch.setattr(child, "PROGRAM", child.PROGRAM.replace("from underfoot", hanging + "from underfoot"))
        config = load_config(None, {"ros.enabled": True, "ros.connect": [], "ros.listen": []})
        loop = Loop(Camera(scene[0]), config=config)
    with running(loop):
        eventually(lambda: "running again" in caplog.text, 60)
    assert "Publisher has hung" in caplog.text


def test_an_outputs_error_ends_the_run_in_its_own_words(scene, tmp_path):
    loop = Loop(Camera(scene[0]), config=load_config(None, {"output.folder": str(tmp_path)}))
    (tmp_path / "frames.jsonl").touch()
    with pytest.raises(UnderfootError, match="taken by another run"):
        loop.run()


def test_a_loop_that_is_never_run_ends_its_process(tmp_path):
    loop = load_config(None, {"source.address": "sim:", "output.folder": str(tmp_path / "run")}).loop()
    assert len(output_processes()) == 1
    del loop
    gc.collect()
    assert not output_processes() and not (tmp_path / "run").exists()


def test_a_script_with_no_main_guard_runs_once_and_its_death_closes_the_recording(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('the working folder must not be searched')")
    (tmp_path / "code").mkdir()
    (tmp_path / "code/drive.py").write_text(
        "import underfoot\nprint('started', flush=True)\n"
        "underfoot.load_config(None, {'source.address': 'sim:', 'record.file': 'r.mcap'}).loop().run()\n"
    )
    with psutil.Popen([sys.executable, "code/drive.py"], cwd=tmp_path, stdout=subprocess.PIPE) as script:
        eventually((tmp_path / "r.mcap").exists, 90)
        (host,) = output_processes(script)
        script.kill()
        assert script.stdout.read() == b"started\n"
    eventually(lambda: not host.is_running() or host.status() == "zombie")
    with (tmp_path / "r.mcap").open("rb") as file:
        assert make_reader(file).get_summary().statistics.message_count > 1  # only a closed file has a summary
