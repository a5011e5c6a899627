import shutil

import pytest


@pytest.fixture
def files(street_files, command):
    """A copy of the street's files, in the working folder."""
    shutil.copytree(street_files, ".", dirs_exist_ok=True)
