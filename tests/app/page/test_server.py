"""The real command, without a browser: what it listens to, and what survives its death."""

import json
import socket
import threading
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import laspy
import numpy as np
import psutil
import pytest

from snapjax.app.cli import main
from snapjax.app.page.server import PageServer
from snapjax.io import read_labels


def test_a_kill_loses_no_click_and_the_users_rows_stay(label, yard, tmp_path):
    x, y, z = laspy.read(yard).xyz[0]
    own = f"\ufeffClass;X;Y;Z;Remark\r\n2;{x:.3f};{y:.3f};{z:.3f};by the gate\r\n".replace(".", ",").encode()
    (clicks := tmp_path / "clicks.csv").write_bytes(own)
    words = yard, "--model", tmp_path / "model", "--labels", clicks, "--steps", 0
    server = label(*words)
    assert server.act("class", name="Ground")["name"] == "ground"
    server.act("class", name="haie; taillée")
    for point in range(6):
        server.act("click", point=point, name=["ground", "haie; taillée"][point % 2])
    shown = server.state()["clicks"]
    server.kill()

    assert clicks.read_bytes().startswith(own)
    assert read_labels([clicks]).sets[0].codes.tolist() == [2, *[2, 64] * 3]
    assert label(*words).state()["clicks"] == shown


def test_only_this_computer_and_this_page_are_served(label, yard, tmp_path):
    server = label(yard, "--model", tmp_path / "model", "--labels", tmp_path / "clicks.csv", "--steps", 0)
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr for each in sockets if each.status == "LISTEN"] == [("127.0.0.1", urlsplit(server.address).port)]

    def status(name, details=None, **headers):
        with pytest.raises(urllib.error.HTTPError) as refusal:
            server.request(name, details, **headers)
        return refusal.value.code

    server.act("class", name="ground")
    click = {"point": 0, "name": "ground"}
    assert status("click", click, Origin="http://127.0.0.1:1") == status("click", click, Origin="null") == 403
    assert status("bytes/positions", Host="rebound.invalid") == 403
    assert status("../server.py") == status("bytes/../../x") == 404
    assert (
        status("click", click | {"point": -1}) == status("click", click | {"name": "x"}) == status("undo!", []) == 400
    )
    assert status("class", {"name": "n/a"}) == status("class", {"name": "2.5"}) == 400
    assert json.loads(server.request("state"))["clicks"] == []
    server.address = server.address.rsplit("/", 2)[0] + "/"
    assert status("") == status("state") == status("guess/state") == status("click", click) == 403
    assert not (tmp_path / "clicks.csv").exists()


def test_the_address_given_to_the_browser_works_once():
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with PageServer(None, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        invitation = server.invite()
        assert server.secret not in invitation
        with direct.open(invitation) as page:
            assert page.url == server.address()
        with pytest.raises(urllib.error.HTTPError, match="403"):
            direct.open(invitation)
        server.shutdown()


def test_a_folder_larger_than_memory_is_thinned_for_display_only(label, yard, tmp_path):
    las, tiles, clicks = laspy.read(yard), tmp_path / "tiles", tmp_path / "clicks.csv"
    xyz, west = las.xyz, las.x < np.median(las.x)
    tiles.mkdir()
    las[west].write(tiles / "west.laz")
    las[~west].write(tiles / "east.laz")
    # The last of the ground's points, and the first of the roof's.
    clicks.write_text("x,y,z,class\n{},{},{},2\n{},{},{},6\n".format(*xyz[9599], *xyz[9600]))
    words = tiles, "--model", tmp_path / "model", "--labels", clicks, "--piece-points", 7000
    server = label(*words, "--steps", 0)

    scene = server.state()["scene"]
    assert scene["count"] == len(xyz)
    assert scene["shown"] == pytest.approx(7000, rel=0.05)
    positions = np.frombuffer(server.request("bytes/positions"), "<f4").reshape(-1, 3)
    heights = positions[:, 2] + scene["base"] - 40
    in_tree = (heights > 1) & (positions[:, 0] < 0)
    truth = np.where(in_tree, 2, heights > 1)
    for row, name in enumerate(["ground", "building", "tree"]):
        server.act("class", name=name)
        for point in np.flatnonzero(truth == row)[:8].tolist():
            server.act("click", point=point, name=name)
    assert "Wrote 12,731 points" in server.act("save", keep=True)["message"]

    previewed = np.frombuffer(server.request("bytes/prediction"), np.uint8)[: len(positions)]
    assert (previewed == truth).mean() > 0.95
    for place in read_labels([clicks]).sets[0].xyz:
        assert np.abs(xyz - place).max(axis=1).min() < 1e-6
    assert main([*map(str, ["classify", *words, "--out", tmp_path / "again"])]) == 0
    for name in ("west.laz", "east.laz"):
        assert (tmp_path / "tiles-classified" / name).read_bytes() == (tmp_path / "again" / name).read_bytes()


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
