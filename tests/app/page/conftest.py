import os
import re
import shutil
import sys

import laspy
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import snapjax
from tests.app.page.driving import CORNER, Label, Tab

PATIENCE_MS = 120_000


@pytest.fixture(scope="session")
def yard(tmp_path_factory):
    """A LAZ of 60 m by 40 m of ground, with a tree in the west, a pole, and in the east a roof with ground under it."""
    random = np.random.default_rng(0)
    x, y = np.mgrid[0:60:0.5, 0:40:0.5].reshape(2, -1)
    ground = np.column_stack([x, y, 0 * x])
    roof = ground[(x > 40) & (x < 55) & (y > 10) & (y < 30)] + [0, 0, 6]
    tree = random.uniform([7, 15, 2], [17, 25, 7], (2000, 3))
    pole = np.linspace([28, 32, 0.3], [28, 32, 12], 69)
    xyz = np.concatenate([ground, roof, tree, pole])
    las = laspy.create(point_format=6, file_version="1.4")
    las.header.offsets, las.header.scales = CORNER, [0.001] * 3
    las.xyz = CORNER + xyz + random.normal(0, 0.02, xyz.shape)
    # A pond, which the scan's maker has classified.
    las.classification = np.where((xyz[:, 0] > 30) & (xyz[:, 0] < 36) & (xyz[:, 1] > 34), 21, 0)
    name = "yard.laz" if sys.platform == "win32" else "<img src=x> yard.laz"
    las.write(path := tmp_path_factory.mktemp("scan") / name)
    return path


@pytest.fixture(scope="session")
def yard_model(yard, tmp_path_factory):
    snapjax.learn(yard, folder := tmp_path_factory.mktemp("yard") / "model", steps=0)
    return folder


@pytest.fixture(scope="session")
def label_env(process_env, tmp_path_factory):
    return process_env | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture
def label(label_env, tmp_path):
    """Starts the real command in an empty folder, and ends it after the test."""
    started = []
    yield lambda *words: started.append(Label(words, tmp_path, label_env)) or started[-1]
    for each in started:
        each.kill()


@pytest.fixture(scope="session")
def shared_label(yard, yard_model, label_env, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    started = Label([yard, "--model", yard_model, "--labels", "clicks.csv", "--out", "out.laz"], folder, label_env)
    yield started
    started.kill()


@pytest.fixture
def server(shared_label):
    """The command on the yard, with the classes ground, building and tree and no label. Starting one takes seconds."""
    shared_label.start_afresh(["ground", "building", "tree"])
    return shared_label


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request):
    if not (program := shutil.which(request.param)):
        pytest.skip(f"{request.param} is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        if request.param == "chromium":
            flags = ["--enable-unsafe-swiftshader", "--force-prefers-reduced-motion"]
            launched = playwright.chromium.launch(executable_path=program, args=flags)
        else:
            launched = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program,
                firefox_user_prefs={"webgl.force-enabled": True, "ui.prefersReducedMotion": 1},
                # With no screen, Firefox finds Mesa's software renderer only so.
                env=os.environ | {"MOZ_WEBGL_FORCE_EGL": "1", "EGL_PLATFORM": "surfaceless"},
            )
        yield launched
        launched.close()


@pytest.fixture
def new_page(browser):
    pages, faults = [], []

    def open_page(size=(1000, 600), density=1):
        viewport = {"width": size[0], "height": size[1]}
        pages.append(page := browser.new_page(viewport=viewport, device_scale_factor=density, reduced_motion="reduce"))
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        return page

    yield open_page
    for page in pages:
        page.close()
    # Firefox counts what it blocks as an error: the style that Playwright adds for a screenshot, and foreign requests.
    assert not [
        fault for fault in faults if not re.search("blocked an inline style|Cross-Origin|Same Origin", str(fault))
    ]


@pytest.fixture
def open_tab(new_page):
    return lambda address, is_patient=True, **options: Tab(new_page(**options), address, is_patient)
