"""Restarts, cut lines, failed saves and other sites, in real browsers against the real command."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import laspy
import numpy as np
from playwright.sync_api import expect

from tests.app.page.driving import GROUND, ROOF, TREE


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class Tunnel(socketserver.ThreadingTCPServer):
    """A forwarded port, as `ssh -L` makes, which can be cut."""

    daemon_threads, request_queue_size, is_cut = True, 64, False

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), None)
        self.port = urlsplit(address).port
        self.address = address.replace(f"127.0.0.1:{self.port}", f"localhost:{self.server_address[1]}")

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            while not self.is_cut:
                for end in select.select([near, far], [], [], 0.1)[0]:
                    if not (data := end.recv(65536)):
                        return
                    (far if end is near else near).sendall(data)


def test_the_page_works_through_a_forwarded_port_and_carries_on_after_a_cut(open_tab, server):
    with serving(Tunnel(server.address)) as tunnel:
        tab = open_tab(tunnel.address).from_above()
        tab.press("1")
        tab.click(GROUND)
        tunnel.is_cut = True
        expect(tab.page.locator("#offline")).to_contain_text("does not answer")
        tab.page.mouse.click(*tab.pixel(TREE))
        expect(tab.page.locator("#message")).to_contain_text("was not stored")
        tunnel.is_cut = False
        expect(tab.page.locator("#offline")).to_be_hidden()
        tab.click((20, 5))
        assert len(server.rows()) == len(tab.texts("#labels li")) == 2


def test_a_stop_during_a_save_loses_nothing_and_the_old_tab_carries_on(open_tab, label, yard, yard_model, tmp_path):
    # With this many steps to learn first, the save is still waiting when the program is killed.
    server = label(yard, "--labels", "clicks.csv", "--out", "out.laz", "--steps", 1_000_000)
    for name in [each["name"] for each in server.state()["classes"]]:
        server.act("delete-class", name=name)
    for name in ("ground", "tree", "building"):
        server.act("add-class", name=name)
    server.act("change-class", name="ground", to={"name": "ground", "colour": "#123456", "key": "7"})
    tab = open_tab(server.address, is_patient=False).from_above()
    tab.press("s")
    expect(tab.page.locator("#saved")).to_contain_text("Writing")
    tab.press("2")
    tab.click(TREE)
    expect(tab.page.locator("#labels li")).to_have_count(1)
    classes = [(each["key"], each["name"], each["colour"]) for each in server.state()["classes"]]
    server.kill()
    expect(tab.page.locator("#offline")).to_contain_text("out.laz was not written")

    server = label(yard, "--labels", "clicks.csv", "--out", "out.laz", "--model", yard_model)
    expect(tab.page.locator("#saved")).to_have_text("The last save was stopped, and out.laz was not written.")
    expect(tab.page.locator("#offline")).to_be_hidden()
    assert [(each["key"], each["name"], each["colour"]) for each in server.state()["classes"]] == classes
    tab.settle()
    tab.press("3")
    tab.click(ROOF)
    assert [name for name, _ in server.rows()] == ["tree", "building"]
    assert not (tmp_path / "out.laz").exists()


def test_a_save_that_skips_a_tile_is_a_failure(open_tab, label, yard, yard_model, tmp_path):
    las = laspy.read(yard)
    (tmp_path / "tiles").mkdir()
    for name, rows in {"west": las.x < np.median(las.x), "east": las.x >= np.median(las.x)}.items():
        las[rows].write(tmp_path / "tiles" / f"{name}.laz")
    server = label("tiles", "--model", yard_model)
    server.start_afresh(["ground", "building", "tree"])
    server.teach()
    (tmp_path / "tiles-classified").mkdir()
    (tmp_path / "tiles-classified" / "east.laz").write_text("mine")
    tab = open_tab(server.address)
    tab.press("s")
    expect(tab.page.locator("#message.error")).to_contain_text("east.laz")
    expect(tab.page.locator("#saved")).to_contain_text("The last save failed")


def test_a_page_from_another_origin_can_neither_read_nor_click(new_page, server, tmp_path):
    """Even one that has somehow learned the secret address."""
    page, (layer, _) = new_page(), server.shown()
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))) as other:
        page.goto(f"http://127.0.0.1:{other.server_port}/")
    outcomes = page.evaluate(
        """([address, layer]) => {
          const click = { method: "POST", body: JSON.stringify({ layer, point: 0, name: "ground" }) };
          return Promise.allSettled([
            fetch(`${address}bytes/${layer}/positions`),
            fetch(address + "state", { mode: "no-cors" }),
            fetch(address + "click", click),
            fetch(address + "click", { ...click, mode: "no-cors" }),
          ]).then((all) => all.map(({ status }) => status));
        }""",
        [server.address, layer],
    )
    assert outcomes == ["rejected"] * 4
    assert not server.rows()
    server.act("click", layer=layer, point=0, name="ground")
    assert len(server.rows()) == 1
