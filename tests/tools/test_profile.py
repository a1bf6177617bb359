import json

import numpy as np
import pytest
from click.testing import CliRunner

from underfoot_tools.cli import main
from underfoot_tools.profiling import board


def write_run(folder, totals, model="m", changes=()):
    folder.mkdir()
    rows = [
        {
            "status": "ok",
            "captured": n / 10,
            "age_ms": total + 2,
            "age_is_exact": True,
            "dropped": n % 2,
            "model": model,
            "step": 0,
            "budget_ms": 10,
            "times_ms": {"total": total},
        }
        for n, total in enumerate(totals)
    ]
    for number, change in dict(changes).items():
        rows[number] |= change
    (folder / "frames.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) + '{"status": "o')
    return folder


def test_a_recorded_run_gives_numpys_percentiles(underfoot, tmp_path, rng):
    totals = rng.uniform(1, 9, 3000)
    figures = json.loads(underfoot("profile", write_run(tmp_path / "a", totals), "--json", "-"))
    assert list(figures["stages"]["total"].values()) == pytest.approx(
        [totals.mean(), *np.percentile(totals, (50, 99, 99.9, 100))], abs=1e-3
    )
    assert figures["jitter_ms"] == pytest.approx(np.diff(totals).std(), abs=1e-3)
    assert (figures["dropped"], figures["passed"]) == (1500, True)


def test_a_failed_budget_exits_with_3(tmp_path):
    result = CliRunner().invoke(main, ["profile", str(write_run(tmp_path / "a", [1] * 99 + [30]))])
    assert result.exit_code == 3 and "FAIL" in result.stdout


@pytest.mark.parametrize(
    ("count", "unlabelled", "status", "cause"),
    [(91, range(7, 91), "blind", "84 of 91"), (91, range(7, 91), "stale", "84 of 91"), (1, (), "", "there were 1")],
)
def test_frames_that_were_not_labelled_prove_no_budget(underfoot, tmp_path, count, unlabelled, status, cause):
    run = write_run(tmp_path / "a", [1] * count, changes={n: {"status": status, "times_ms": {}} for n in unlabelled})
    for arguments in ([run, "--json", tmp_path / "a.json"], [tmp_path / "a.json"]):
        result = underfoot.answering("", "profile", *arguments)
        assert result.exit_code == 3 and "PASS" not in result.stdout and cause in result.stdout


def test_a_profile_that_passed_passes_when_read_back(underfoot, tmp_path):
    changes = {n: {"status": "stale", "times_ms": {}} for n in range(300)} | {500: {"step": 1}}  # a slow start
    assert "PASS" in underfoot(
        "profile", write_run(tmp_path / "a", [1] * 3000, changes=changes), "--json", tmp_path / "a.json"
    )
    assert "PASS" in underfoot("profile", tmp_path / "a.json", "--budget-ms", 10)


def test_a_live_profile_is_saved_compared_and_drawn(underfoot, tmp_path):
    table = underfoot("profile", "sim:", "--seconds", 2.2, "--budget-ms", 1e4, "--json", tmp_path / "a.json")
    assert all(word in table for word in ("extract", "capture to output", "surf-svm", "Memory", "PASS"))
    run = write_run(tmp_path / "b", [2.0, 4.0] * 5, model="<script>alert(1)</script>")
    assert "-> 4.00" in underfoot("profile", run, "--compare", tmp_path / "a.json")
    underfoot("profile", tmp_path / "a.json", "--compare", run, "--html", tmp_path / "p.html")
    page = (tmp_path / "p.html").read_text()
    assert page.count('src="data:image/svg+xml') == 2 and "http" not in page.split("base64")[0]
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_another_programs_log_is_refused(underfoot, tmp_path):
    (tmp_path / "frames.jsonl").write_text('{"a": 1}\n')
    assert "line 1" in underfoot.fails("profile", tmp_path)


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({"devices/platform/soc/soc:firmware/get_throttled": "50005"}, ["under-voltage", "throttled"]),
        (
            {"class/thermal/cooling_device0/type": "cpufreq-cpu0", "class/thermal/cooling_device0/cur_state": "2"},
            ["throttled"],
        ),
        ({"class/thermal/cooling_device0/type": "pwm-fan", "class/thermal/cooling_device0/cur_state": "2"}, None),
    ],
)
def test_the_boards_state_is_read_from_sysfs(tmp_path, monkeypatch, files, flags):
    for name, text in {
        "class/thermal/thermal_zone0/temp": "61500",
        "class/thermal/thermal_zone1/temp": "9000",
        **files,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(board, "SYS", tmp_path)
    assert (board.temperature(), board.throttling()) == (61.5, flags)
