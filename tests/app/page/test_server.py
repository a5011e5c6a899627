"""The real command, without a browser: what it listens to, what it saves, and what survives its death."""

import shutil
import signal
import socket
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from itertools import count
from urllib.parse import urlsplit

import laspy
import numpy as np
import psutil
import pytest

import snapjax
from snapjax.app.cli import main
from snapjax.app.page.address import Address
from snapjax.app.page.server import PageServer
from tests.app.page.driving import CORNER

KILLS = 4


def stored(server):
    state = server.state()
    classes = [[each[name] for name in ("key", "name", "colour", "code")] for each in state["classes"]]
    return classes, state["keep"], [{**each, "stroke": None} for each in server.labels()]


def act_at_random(server, seed):
    """The same seed does the same to the same labels."""
    random, (layer, xyz), state = np.random.default_rng(seed), server.shown(), server.state()
    names = [each["name"] for each in state["classes"]]
    name, centre = str(random.choice(names or ["ground"])), xyz[random.integers(len(xyz))]
    match random.integers(10) if len(names) > 2 else 0:
        case 0:
            server.act("add-class", name=f"kind {seed}")
        case 1 | 2 | 3:
            server.act("click", layer=layer, point=int(random.integers(len(xyz))), name=name)
        case 4 | 5:
            server.stroke(lambda xyz: np.linalg.norm(xyz - centre, axis=1) < 15, name)
        case 6:
            server.act("change-class", name=name, to={"name": f"new {seed}", "colour": "#123456", "key": "5"})
        case 7:
            server.act("delete-class", name=name)
        case 8:
            server.act(str(random.choice(["undo", "redo"])))
        case 9:
            server.act("keep", keep=not state["keep"])


def test_a_kill_at_any_moment_loses_no_accepted_action(label, yard, yard_model, server):
    """The shared `server` is never killed. It repeats each action, and so tells what the other may come back with."""
    random, seeds = np.random.default_rng(0), count()
    (doomed := label(yard, "--model", yard_model)).act("add-class", name="van")
    doomed.kill()
    doomed = label(yard, "--model", yard_model)
    for _ in range(KILLS):
        server.take_files_of(doomed)
        killer, accepted = threading.Timer(random.uniform(0, 0.3), doomed.process.kill), []
        with suppress(OSError, HTTPException):
            while True:
                act_at_random(doomed, seed := next(seeds))
                accepted.append(seed)
                if len(accepted) == 8:
                    killer.start()
        assert doomed.process.wait() == -signal.SIGKILL
        for each in accepted:
            act_at_random(server, each)
        allowed = [stored(server)]
        # The action that the kill cut short was never shown as done. It may count, but only whole.
        act_at_random(server, seed)
        allowed.append(stored(server))
        doomed = label(yard, "--model", yard_model)
        assert stored(doomed) in allowed


def test_only_this_computer_and_this_page_are_served(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr for each in sockets if each.status == "LISTEN"] == [("127.0.0.1", urlsplit(server.address).port)]

    def status(name, details=None, **headers):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            server.request(name, details, **headers)
        return refusal.value.code

    click = {"layer": server.shown()[0], "point": 0, "name": "ground"}
    assert status("click", click, Origin="http://127.0.0.1:1") == status("click", click, Origin="null") == 403
    assert status("state", Host="rebound.invalid") == 403
    assert status("../server.py") == status("bytes/../../x") == 404
    assert (
        status("click", click | {"point": -1}) == status("click", click | {"name": "x"}) == status("undo!", []) == 400
    )
    assert status("add-class", {"name": "n/a"}) == status("add-class", {"name": "2.5"}) == 400
    address, server.address = server.address, server.address.rsplit("/", 2)[0] + "/"
    try:
        assert status("") == status("state") == status("guess/state") == status("click", click) == 403
    finally:
        server.address = address
    assert server.labels() == []


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


def test_the_address_given_to_the_browser_works_once(home):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with PageServer(None, 0, Address(home / "clicks.csv")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        invitation = server.invite()
        assert server.secret not in invitation
        with direct.open(invitation) as page:
            assert page.url == server.address()
        with pytest.raises(urllib.error.HTTPError, match="403"):
            direct.open(invitation)
        server.shutdown()


def test_the_secret_is_new_each_run_and_the_key_lasts_only_as_long_as_the_port(home):
    with PageServer(None, 0, Address(home / "clicks.csv")) as first:
        pass
    with (
        PageServer(None, 0, Address(home / "clicks.csv")) as again,
        PageServer(None, 0, Address(home / "clicks.csv")) as other,
    ):
        assert (again.server_address, again.key) == (first.server_address, first.key)
        assert again.secret != first.secret
        assert other.key != first.key


def test_a_stroke_on_a_thinned_survey_labels_the_points_that_are_not_shown_too(label, yard, yard_model, tmp_path):
    las = laspy.read(yard)
    (tmp_path / "tiles").mkdir()
    for name, rows in {"west": las.x < np.median(las.x), "east": las.x >= np.median(las.x)}.items():
        las[rows].write(tmp_path / "tiles" / f"{name}.laz")
    words = "tiles", "--model", yard_model, "--labels", "clicks.csv", "--piece-points", 7000
    server = label(*words)
    server.start_afresh(["ground", "building", "tree"])
    server.teach()
    server.stroke(lambda xyz: (xyz[:, 0] > 38) & (xyz[:, 2] > 5), "building")
    assert len(server.strokes()[0]) == 29 * 39
    _, xyz = server.shown()
    assert len(xyz) == pytest.approx(7000, rel=0.05)
    truth = np.where(xyz[:, 2] < 1, "ground", np.where(xyz[:, 0] < 35, "tree", "building"))
    for name in ("ground", "tree"):
        for place in xyz[truth == name][:8]:
            server.click(place, name)
    assert (server.shown_classes() == truth).mean() > 0.95

    assert "Wrote 12,800 points" in server.save()["notice"]["text"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert main([*map(str, ["classify", *words, "--out", "again"])]) == 0
    for name in ("west.laz", "east.laz"):
        assert (tmp_path / "tiles-classified" / name).read_bytes() == (tmp_path / "again" / name).read_bytes()
    east = laspy.read(tmp_path / "again" / "east.laz")
    assert set(east.classification[(east.xyz - CORNER > [38, -1, 5]).all(axis=1)]) == {6}


REFUSALS = {
    "far click": "clicks.csv line 2",
    "foreign output": "snapjax did not write it",
    "foreign table": "out.classes.csv: already exists",
    "wide code": "cannot hold class 1200",
    "long table": "more than the limit",
    "clicks in the model": "would write over the clicks",
    "port": "cannot listen on port",
    "setting": "steps must be",
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_what_would_stop_the_work_is_refused_before_the_page_opens(fault, yard, tmp_path, capsys):
    clicks, out = tmp_path / "clicks.csv", tmp_path / "out.laz"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        # Every case has the taken port, so that one which is let through fails and does not serve for ever.
        words = ["--model", tmp_path / "model", "--labels", clicks, "--out", out, "--port", taken.getsockname()[1]]
        if fault == "far click":
            clicks.write_text("x,y,z,class\n1,2,3,ground\n")
        if fault == "foreign output":
            out.write_text("mine")
        if fault == "foreign table":
            out.with_suffix(".classes.csv").write_text("mine")
        if fault == "wide code":
            clicks.write_text("x,y,z,class\n{},{},{},1200\n".format(*laspy.read(yard).xyz[0]))
        if fault == "long table":
            (table := tmp_path / "table.csv").write_text("".join(f"{code},kind {code}\n" for code in range(200)))
            words += ["--classes", table]
        words += {"clicks in the model": ["--model", tmp_path], "setting": ["--steps", -1]}.get(fault, [])
        assert main([*map(str, ["label", yard, *words, "--no-browser"])]) == 1
    assert REFUSALS[fault] in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_a_folder_given_as_the_click_file_is_one_message(command, yard):
    assert "is a folder" in command("label", yard, "--model", "model", "--labels", ".", "--no-browser", fails=True)


def test_large_strokes_that_correct_nothing_leave_the_other_points_alone(label, street_files, tmp_path):
    server = label(street_files / "scan.laz", "--model", shutil.copytree(street_files / "model", tmp_path / "model"))
    before, (_, xyz) = server.shown_classes(), server.shown()
    is_west = xyz[:, 0] < np.quantile(xyz[:, 0], 0.3)
    for name in ("ground", "building"):
        server.stroke(lambda _, name=name: is_west & (before == name), name)
    assert (server.shown_classes() == before)[~is_west].mean() > 0.9


def test_a_model_keeps_what_other_scans_taught_it(label, street_files, tmp_path):
    model, taught = shutil.copytree(street_files / "model", tmp_path / "model"), snapjax.load(street_files / "model")
    las = laspy.read(street_files / "scan.laz")
    las.x = las.x + 2000
    las.write(tmp_path / "other.laz")
    server = label("other.laz", "--model", model)
    assert {each["code"] for each in server.state()["classes"]} == set(taught.clicks.table.names)
    assert set(server.shown_classes()) >= {taught.clicks.table.name(code) for code in taught.clicks.classes}
    for point in (0, 1):
        server.act("undo")
        server.act("click", layer=server.shown()[0], point=point, name="ground")
        assert server.save()["saved"] == "current"
        assert len(snapjax.load(model).clicks.codes) == len(taught.clicks.codes) + 1
    counts = np.bincount(laspy.read(tmp_path / "other-classified.laz").classification)
    assert counts[2] == np.count_nonzero(server.shown_classes() == "ground")
