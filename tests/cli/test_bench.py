"""That each section runs and reports rightly. No test here depends on a time."""

import json
import math
import os
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from irisdoor.cli.main import main
from irisdoor.iris.search.cascade import Cascade
from irisdoor.lab.benchmarks import extraction, faults, kills, liveness, search, soak, suite, whole_door
from irisdoor.lab.benchmarks.buckets import break_even
from irisdoor.lab.evaluation.rendered import write_rendered_set


@pytest.fixture(scope="module")
def eyes(tmp_path_factory):
    return write_rendered_set(tmp_path_factory.mktemp("bench") / "site", eyes=6, images=2)


@pytest.fixture
def bench(eyes, monkeypatch):
    monkeypatch.setattr(extraction, "_FRAMES", 1)
    monkeypatch.setattr(os, "environ", dict(os.environ))  # the command sets thread counts

    def run(*arguments):
        arguments = ["bench", "--images", eyes, "--templates", 400, *arguments]
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


def fake_peers(folder, script):
    (folder / "bin").mkdir()
    (folder / "bin/python").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/python").chmod(0o755)
    return folder


def test_without_peers_the_tables_print_and_no_ratio_is_claimed(bench):
    result = bench("extraction", "search", "buckets")
    assert result.exit_code == 0
    for text in ("extract, site, 320x280", "4608x2592", "400 templates", "visited before the mate"):
        assert text in result.stdout
    (grid,) = json.loads(bench("extraction", "--json").stdout)["sections"]["extraction"]
    assert grid["rows"]["extract, site, 320x280"]["times faster than open-iris"] is None


@pytest.mark.parametrize("peer_ms", [1e6, 1e-6])
def test_a_ratio_is_the_peers_time_over_ours(bench, tmp_path, peer_ms):
    peers = fake_peers(tmp_path, f"""echo '{{"version": "1", "time_ms": {peer_ms}}}'""")
    (grid,) = json.loads(bench("extraction", "--peers", peers, "--json").stdout)["sections"]["extraction"]
    row = grid["rows"]["extract, site, 320x280"]
    assert row["times faster than open-iris"] == pytest.approx(peer_ms / row["median, ms"])


def test_a_broken_peer_environment_is_named(bench, tmp_path):
    assert "has no Python" in bench("search", "--peers", tmp_path).output
    result = bench("search", "--peers", fake_peers(tmp_path, "echo No module named faiss >&2; exit 1"))
    assert result.exit_code == 1
    assert "No module named faiss" in result.output


@pytest.mark.parametrize("max_exhaustive", [1000, 0])
def test_agreement_notices_a_search_that_loses_its_mates(bench, monkeypatch, max_exhaustive):
    def differing():
        (grid,) = json.loads(bench("agreement", "--json").stdout)["sections"]["agreement"]
        return grid["rows"]["site"]["answers that differ, 400" if max_exhaustive else "mates lost, 400"]

    monkeypatch.setattr(search, "MAX_EXHAUSTIVE", max_exhaustive)
    assert differing() == 0
    monkeypatch.setattr(Cascade, "search", lambda *_: [])
    assert differing() == 3


def test_break_even_is_where_the_saving_last_turns_positive():
    assert break_even([100, 200, 400, 800], [1, -1, 3, 9]) == 250
    assert break_even([100, 200], [1, 2]) == 100
    assert math.isnan(break_even([100, 200], [1, -1]))


def test_a_site_too_large_for_the_disk_is_left_out_and_named(bench, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    result = bench("door", "commands", "sync")
    assert result.exit_code == 0
    assert result.stdout.count("400 templates were left out") == 3


def test_the_door_and_sync_figures_are_named_with_their_units(bench, monkeypatch):
    door = {"reader_memory_mb": 401.0, "start_to_ready_s": 2.0}
    sync = {"first_sync_ratio": 3.0, "one_change_beyond_connecting_s": 1.0}
    monkeypatch.setattr(whole_door, "measure_door", lambda _: door)
    monkeypatch.setattr(whole_door, "measure_sync", lambda *_: sync)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1e12))
    sections = json.loads(bench("door", "sync", "--templates", 20_000, "--json").stdout)["sections"]
    assert sections["door"][0]["rows"]["reader memory, MB"]["20,000 templates"] == 401
    assert list(sections["sync"][0]["rows"]) == ["first sync ratio", "one change beyond connecting, s"]


def test_a_bare_bench_leaves_out_the_long_runs(bench, monkeypatch):
    monkeypatch.setattr(suite, "run_section", lambda *_: [])
    ran = set(json.loads(bench("--json").stdout)["sections"])
    long_runs = {"liveness", "faults", "kills", "soak", "site", "far-strangers", "upgrade", "pupil"}
    assert set(suite._SECTIONS) - ran == long_runs


def test_the_long_runs_take_their_count_and_seed(bench, monkeypatch):
    monkeypatch.setattr(kills, "run_kills", lambda count, seed, _: {"kills": count, "seed": seed})
    monkeypatch.setattr(soak, "run_soak", lambda count, seed, _: [{"attempts": count, "seed": seed}])
    monkeypatch.setattr(liveness, "enrolled_door", lambda pins, people: None)
    monkeypatch.setattr(liveness, "present", lambda _, scene: "admitted" if scene.visit > 8 else "not live")
    result = bench("kills", "soak", "liveness", "--count", 3, "--seed", 7, "--json")
    rows = {name: grids[0]["rows"] for name, grids in json.loads(result.stdout)["sections"].items()}
    assert rows["kills"] == {"kills": {"count": 3}, "seed": {"count": 7}}
    assert rows["soak"] == {"reading 1": {"attempts": 3, "seed": 7}}
    assert rows["liveness"]["living"] == {"admitted": 2, "not live": 1, "not matched": 0}


def test_the_faults_table_says_what_the_door_reported(bench, monkeypatch):
    monkeypatch.setattr(faults, "breakable_door", nullcontext)
    monkeypatch.setattr(faults, "inject", lambda _, name: faults.FaultReport(4, f"saw {name}", 0.5))
    assert "saw full disk" in bench("faults").stdout
