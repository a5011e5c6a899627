import re

import laspy
import pytest
from PIL import Image

from snapjax.app import demo
from snapjax.datasets.street import NAMES
from snapjax.errors import SnapjaxError


def test_the_demo_scores_what_it_wrote_and_can_run_again(tmp_path):
    text = demo.run(tmp_path, points=5000, steps=0)
    truth, out = (laspy.read(tmp_path / name).classification for name in (demo.TRUTH, demo.OUT))
    unaided, accuracy = map(float, re.findall(r"accuracy ([\d.]+)%", text))
    assert 70 < unaided < accuracy
    assert accuracy == pytest.approx(100 * (truth == out)[truth > 0].mean(), abs=0.051)
    assert accuracy > 85
    assert set(laspy.read(tmp_path / demo.SCAN).classification) == {1}
    assert all(word in text for word in ["simulated", *NAMES.values()])
    assert "simulated" in (tmp_path / demo.REPORT).read_text(encoding="utf-8")
    with Image.open(tmp_path / demo.PICTURE) as picture:
        assert len(picture.getcolors(1 << 24)) > len(NAMES)

    files = set(tmp_path.iterdir())
    assert demo.run(tmp_path, points=5000, steps=0) == text
    assert set(tmp_path.iterdir()) == files


@pytest.mark.parametrize("name", [demo.SCAN, demo.CLICKS, demo.REPORT])
def test_the_demo_leaves_other_files_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(SnapjaxError, match="another folder"):
        demo.run(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
