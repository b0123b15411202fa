"""One file arrives whatever carries it, and no boot data makes the readers fail or toil."""

import base64
import gzip
import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudprovider.kubernetes import labels as syntax
from tests.support.boot_data import (
    b64,
    cloud_config,
    gz64,
    ignition,
    labels,
    multipart,
    read,
    taints,
)

PATH = "/etc/rancher/k3s/config.yaml"
JINJA = "## template: jinja\n"


def written(content, **keys):
    return cloud_config(write_files=[{"path": PATH, "content": content, **keys}])


def script(text):
    return f"#!/bin/bash\ncat > {PATH} <<'EOF'\n{text}\nEOF\n"


def stored(source, version="3.4.0", **keys):
    return ignition(version, [{"path": PATH, "contents": {"source": source, **keys}}])


CONTAINERS = {
    "script": script,
    "plain": written,
    "b64": lambda text: written(b64(text), encoding="b64"),
    "gz+b64": lambda text: written(gz64(text), encoding="gzip+base64"),
    "gzip": lambda text: written(gzip.compress(text.encode(), mtime=0), encoding="gz"),
    "binary": lambda text: written(text.encode()),
    "appended": lambda text: cloud_config(
        write_files=[
            {"path": PATH, "content": text[5:], "append": True, "defer": True},
            {"path": PATH, "content": text[:5]},
        ]
    ),
    "runcmd": lambda text: cloud_config(runcmd=[f"T='{text}'", f'echo "$T" > {PATH}']),
    "runcmd list": lambda text: cloud_config(runcmd=[["sh", "-c", script(text)]]),
    "written and run": lambda text: cloud_config(
        write_files=[{"path": "/opt/up", "content": script(text)}], runcmd=["bash /opt/up"]
    ),
    "per boot": lambda text: cloud_config(
        write_files=[{"path": "/var/lib/cloud/scripts/per-boot/up", "content": script(text)}]
    ),
    "jinja": lambda text: f"{JINJA}{written(text)}hostname: {{{{ v1.name }}}}\n{{# Why. #}}\n",
    "windows": lambda text: "\ufeff" + written(text).replace("\n", "\r\n"),
    "zipped whole": lambda text: gz64(written(text)),
    "mime": lambda text: multipart(
        ("x-shellscript", script(text)), ("cloud-config", written("a:"))
    ),
    "mime base64": lambda text: multipart(("jinja2", JINJA + written(text)), charset="utf-8"),
    "ignition 2": lambda text: stored(f"data:,{quote(text)}", "2.2.0"),
    "ignition 3": lambda text: stored(f"data:;base64,{quote(gz64(text))}", compression="gzip"),
    "ignition append": lambda text: ignition(
        files=[{"path": PATH, "append": [{"source": f"data:text/plain;base64,{b64(text)}"}]}]
    ),
    "ignition merge": lambda text: ignition(
        merge=[{"source": f"data:;base64,{b64(stored(f'data:,{quote(text)}'))}"}]
    ),
    "unit": lambda text: ignition(
        files=[{"path": "/opt/up", "contents": {"source": f"data:,{quote(script(text))}"}}],
        units=[{"name": "up.service", "contents": "[Service]\nExecStart=-/bin/sh /opt/up"}],
    ),
}
WORDS = st.from_regex(r"[a-z0-9]([-a-z0-9._]{0,4}[a-z0-9])?", fullmatch=True)


@settings(max_examples=10)
@given(st.dictionaries(WORDS, WORDS | st.just(""), min_size=1, max_size=3))
def test_labels_survive_every_container(wanted):
    text = "token: hunter2\nnode-label:\n" + "".join(f'- "{k}={v}"\n' for k, v in wanted.items())
    for name, container in CONTAINERS.items():
        found = read(container(text), "user-data")
        assert (labels(found), found.stated.warnings) == (wanted, ()), name
        assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ("runcmd:\n- k3s agent --node-label pool=a,b={{ v1.zone }}", "entry 1 of user-data runcmd"),
        (
            f"write_files:\n- path: {PATH}\n  content: |\n    node-label:\n"
            "{% if x %}\n    - b=1\n{% for y in z %}{% endfor %}\n{% endif %}\n    - pool=a\n",
            "line 7 of user-data",
        ),
        (
            "runcmd:\n- |\n  k3s agent \\\n  {% if x %}\n  --node-label b=1 \\\n  {% endif %}\n"
            "  --node-label pool=a",
            "line 6 of user-data",
        ),
        (
            "runcmd:\n- k3s agent --node-label pool=a,b={% if x %}1{% endif %}",
            "line 4 of user-data",
        ),
    ],
)
def test_what_a_template_decides_is_left_out(body, place):
    found = read(f"{JINJA}#cloud-config\n{body}\n", "user-data")
    assert labels(found) == {"pool": "a"}
    assert any(place in str(warning) for warning in found.stated.warnings)


@pytest.mark.parametrize(
    "text",
    [
        "#include\nhttps://example.com/hunter2",
        "#cloud-config\nwrite_files: 'hunter2",
        '{"ignition": hunter2',
        "# Workers.\n" + written("token: hunter2"),
        ignition(replace={"source": "https://example.com/hunter2"}),
        stored("gs://hunter2/config"),
        written("hunter2", encoding="b64"),
        written("node-label: *hunter2"),
        written("node-label: [hunter2!, {hunter2: 1}]\nnode-taint: hunter2"),
        written("kubelet-arg: [max-pods=hunter2, kube-reserved=cpu=hunter2]"),
    ],
)
def test_what_cannot_be_read_gets_a_warning_that_quotes_nothing(text):
    found = read(text, "user-data")
    assert "user-data" in found.stated.warnings[0].text
    assert "hunter2" not in repr(found)


def test_a_few_warnings_stand_for_many():
    warnings = read(
        "k3s agent --node-label a=$A\n" * 2 + "x && k3s agent $B\n" * 50
    ).stated.warnings
    assert len(warnings) == 11


TOO_MUCH = {
    "zip bomb": lambda: base64.b64encode(gzip.compress(b" " * 20_000_000, 1)).decode(),
    "doubling": lambda: "k3s=a\n" + "k3s=$k3s$k3s\n" * 60,
    "doubling file": lambda: "echo k3s >/a\n" + "cat /a /a >>/a\n" * 60,
    "nesting": lambda: "k3s; " + "( " * 5000 + "a" + " )" * 5000,
    "pipes": lambda: "k3s|" * 2000,
    "own script": lambda: "echo 'k3s; sh /a' >/a; sh /a",
    "loops": lambda: "for k3s in a b; do " * 40 + ": " + "a" * 9000 + "; done" * 40,
}


@pytest.mark.parametrize("make", TOO_MUCH.values(), ids=TOO_MUCH)
def test_data_that_takes_too_much_work_is_left_out_whole(make):
    [warning] = read(make()).stated.warnings
    assert "too large or complex" in str(warning)


PIECES = st.sampled_from(
    [
        *"=,;:'\"[]{}()&|<>$`#\\\n -",
        *("k3s agent ", " --node-label ", " --node-taint ", "a=b", ":NoSchedule", "$a", "${a:-"),
        *(f" >{PATH} ", "cat <<E\n", "\nE\n", "echo ", "node-label: ", "if ", "; then ", "; fi"),
        *("\nruncmd:\n- ", "\nmachine: ", "kind: JoinConfiguration\n", "{% if ", "%}", "{{"),
    ]
)
STARTS = st.sampled_from(["", "#!/bin/sh\n", "#cloud-config\n", JINJA, "version: v1alpha1\n"])


@given(STARTS, st.lists(PIECES | st.text(max_size=2), max_size=30).map("".join))
def test_any_text_gives_only_valid_labels_and_taints(start, noise):
    found = read(start + noise, "user-data")
    for key, value in labels(found).items():
        assert (syntax.check_key(key), syntax.check_value(value)) == (key, value)
    assert [str(syntax.parse_taint(each)) for each in taints(found)] == taints(found)


def test_equal_data_is_read_once():
    assert read(script("node-label: a=b")) is read(script("node-label: a=b"))


def test_the_shell_parser_is_loaded_only_for_a_script_that_may_matter():
    program = (
        "import sys; from cloudprovider.kubelet.boot import read\n"
        "for text in 'apt-get update', 'k3s agent':\n"
        "    read(text, '', is_script=True); print('tree_sitter' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == ["False", "True"]
