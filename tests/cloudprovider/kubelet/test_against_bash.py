"""On generated scripts, all that the reader claims is what bash did, and no secret comes out.

For a longer run, set BASH_SEEDS to a range such as 1000-20000.
"""

import os
import re
import signal
import subprocess
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import pytest

from cloudprovider.kubelet import containers, distributions, joins
from cloudprovider.kubelet.containers.contents import Contents
from cloudprovider.kubelet.entries import UNKNOWN
from tests.support.boot_data import labels, read
from tests.support.boot_scripts import Script
from tests.support.programs import program

SEEDS = range(*map(int, os.environ.get("BASH_SEEDS", "0-150").split("-")))
NEXT, END = "\x1f", "\x1e"
RECORD = f'IFS="{NEXT}"; printf "%s{END}" "${{0##*/}}{NEXT}$*" >> "${{0%/*}}/calls"'
STUBS = {
    "probe": RECORD,
    "k3s": RECORD,
    "yes": "exit 0",
    "no": "exit 1",
    "say": 'echo "$@"',
    "put": 'echo changed > "$1"',
}
TOOLS = ("bash", "cat", "cp", "env", "mkdir", "mv", "rm", "sed", "tee")


@dataclass
class Run:
    seed: int
    script: Script
    calls: list[str]
    files: dict[str, str]

    @cached_property
    def labels(self):
        words = [word for call in self.calls if call.startswith("k3s") for word in call.split(NEXT)]
        given = [word for flag, word in pairwise(words) if "--node-l" in flag]
        entries = (entry.strip().partition("=") for word in given for entry in word.split(","))
        return {(key.strip(), value.strip()) for key, _, value in entries}

    @cached_property
    def contents(self):
        return containers.unpack(
            Contents(distributions.CLUES), self.script.text, "", is_script=True
        )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("bash")
    stubs = root / "bin"
    stubs.mkdir()
    for name in TOOLS:
        (stubs / name).symlink_to(program(name))
    for name, body in STUBS.items():
        (stubs / name).write_text(f"#!{program('sh')}\n{body}\n")
        (stubs / name).chmod(0o700)
    return [run_in_bash(seed, root / str(seed), stubs) for seed in SEEDS]


def run_in_bash(seed, folder, stubs):
    folder.mkdir()
    script = Script(seed, folder)
    (folder / "boot").write_text(script.text)
    (stubs / "calls").write_text("")
    with subprocess.Popen(
        [program("bash"), "boot"],
        cwd=folder,
        env={"PATH": str(stubs), "TMPDIR": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as bash:
        try:
            bash.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            os.killpg(bash.pid, signal.SIGKILL)  # Its subshells would otherwise run on.
            raise
    files = {str(path): path.read_text() for path in folder.rglob("*") if path.is_file()}
    return Run(seed, script, (stubs / "calls").read_text().split(END), files)


def fits(claim, fact):
    """An unknown part may be anything, even nothing in place of a field or an item of a list."""
    parts = re.split(f"(?:[{NEXT} ,\n]?{UNKNOWN}[ \n]?)+", claim)
    return re.fullmatch(".*".join(map(re.escape, parts)), fact, re.DOTALL)


def certain_calls(run):
    commands = (each for each in run.contents.commands if each.is_certain)
    return [NEXT.join((c.program, *c.arguments)) for c in commands if c.program in ("probe", "k3s")]


def assert_none(failures):
    assert not failures, f"seeds {[run.seed for run, _ in failures]}; the shortest:\n" + min(
        (f"{run.script.text}\n{what!r}" for run, what in failures), key=len
    )


def test_every_label_is_one_that_bash_gave(runs):
    found = [(run, set(labels(read(run.script.text)).items())) for run in runs]
    assert_none([(run, wrong) for run, claimed in found if (wrong := claimed - run.labels)])
    assert sum(len(claimed) >= 2 for _, claimed in found) > len(runs) / 4


def test_every_certain_command_ran_with_those_arguments(runs):
    claims = [(run, claim) for run in runs for claim in certain_calls(run)]
    wrong = [(run, c) for run, c in claims if not any(fits(c, call) for call in run.calls)]
    assert_none([(run, (claim, run.calls)) for run, claim in wrong])
    assert sum(UNKNOWN not in claim for _, claim in claims) > len(claims) / 4


def test_every_file_without_a_doubt_has_that_text(runs):
    claims = [
        (run, path, file.text)
        for run in runs
        for path, file in run.contents.files.items()
        if not file.doubts and UNKNOWN not in path
    ]
    assert_none(
        [
            (run, (Path(path).name, text, run.files.get(path)))
            for run, path, text in claims
            if not fits(text, run.files.get(path, ""))
        ]
    )
    assert sum(UNKNOWN not in text for _, _, text in claims) > len(runs)


def test_no_secret_comes_out_though_bash_often_puts_it_in_a_label(runs):
    outputs = [
        (run, repr((read(run.script.text), joins.read(run.script.text, is_script=True))))
        for run in runs
    ]
    assert_none([(run, output) for run, output in outputs if run.script.secret in output])
    assert sum(run.script.secret in str(run.labels) for run in runs) > len(runs) / 10
