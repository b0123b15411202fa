"""The wheel, built from only the files that the Dockerfile copies."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    context = tmp_path_factory.mktemp("context")
    allowed = re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
    copied = " ".join(re.findall(r"(?m)^COPY (?!--)(.+) \S+$", (ROOT / "Dockerfile").read_text()))
    for name in set(allowed).intersection(copied.split()):
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, context / name)
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(command, cwd=context, check=True)
    (built,) = context.glob("dist/*.whl")
    with zipfile.ZipFile(built) as archive:
        yield {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture
def notice(wheel):
    (text,) = (text for name, text in wheel.items() if name.endswith("/licenses/NOTICE"))
    return text


def test_the_wheel_holds_the_notice(notice):
    assert notice == (ROOT / "NOTICE").read_text()


def test_the_wheel_holds_the_licence_that_the_notice_points_to(wheel, notice):
    (path,) = re.findall(r"third_party/\S+", notice)
    (text,) = (text for name, text in wheel.items() if name.endswith(f"/licenses/{path}"))
    assert "END OF TERMS AND CONDITIONS" in text


def test_the_notice_names_every_licensed_file_and_only_files_that_ship(wheel, notice):
    named = set(re.findall(r"(?<!\S)(?:cloudprovider|providers)/[\w/]+\.\w+", notice))
    sources = {name: text for name, text in wheel.items() if ".dist-info/" not in name}
    licensed = {name for name, text in sources.items() if "Apache-2.0" in text}
    assert licensed
    assert licensed <= named <= wheel.keys()
