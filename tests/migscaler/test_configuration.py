"""The configuration file, the flags and gce.conf, as people write them."""

import codecs
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.errors import InputError
from migscaler.config_loader import ConfigLoader
from providers.gce.config.gce_conf import GceConf, read_gce_conf
from providers.gce.model.names import MigRef
from tests.support.programs import ROOT
from tests.support.server import migscaler

EXAMPLE = (ROOT / "config.example.yaml").read_text()


@pytest.fixture
def load(tmp_path):
    def load(content, serving=False, **flags):
        file = tmp_path / "c.yaml"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return ConfigLoader(file, **flags).load(serving=serving).config

    return load


@pytest.fixture
def problems(load, tmp_path):
    def problems(content, **options):
        with pytest.raises(InputError) as caught:
            load(content, **options)
        return [str(each).removeprefix(f"{tmp_path}/") for each in caught.value.problems]

    return problems


def test_the_example(load, tmp_path):
    config = load(EXAMPLE, serving=True)
    web, ci, batch, gpu, spot = config.node_groups
    assert config.server.tls.cert == tmp_path / "tls/server.crt"
    assert (web.mig, web.min, web.max) == (MigRef("acme", "us-central1-a", "web"), 1, 20)
    assert web.options.scale_down_unneeded_time == 300
    assert (gpu.mig.name, gpu.max, spot.name_prefix, spot.max) == ("gpu", 4, "spot-", 100)
    assert (ci.matches("ci-1"), ci.matches("ci-"), batch.matches("b-batch-1")) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + EXAMPLE.replace("\n", "\r\n").encode(),
        EXAMPLE.encode("utf-16"),
        f"# café\n{EXAMPLE}".encode("cp1252"),
        re.sub(r": (\d+(\.\d+)?)(?=[\s,}])", r': "\1"', EXAMPLE),
        f"---\n{EXAMPLE}\n---\n",
    ],
    ids=["BOM and CRLF", "UTF-16", "ANSI", "quoted numbers", "document marks"],
)
def test_other_ways_of_saving_it_mean_the_same(load, saved):
    assert load(saved).model_dump(warnings=False) == load(EXAMPLE).model_dump(warnings=False)


def test_empty_sections_and_anchors_work(load):
    config = load(
        "server:\ngce:\nprices:\nnode_groups:\n"
        "- &base {mig: a, min: , max: 3, options: , template: {labels: {v: 1.10, on: no, e: }}}\n"
        "- {<<: *base, mig: b}\n"
    )
    assert [(each.mig, each.min, each.max) for each in config.node_groups] == [
        ("a", 0, 3),
        ("b", 0, 3),
    ]
    assert config.node_groups[1].template.labels == {"v": "1.10", "on": "no", "e": ""}


def test_every_mistake_comes_at_once_with_its_key_and_line(problems):
    assert problems(
        "server:\n"
        "  listen: 8086\n"
        "  tls: {cert: a.crt}\n"
        "gce:\n"
        "  projcet: acme\n"
        "  locations: [us-central]\n"
        "node_groups:\n"
        "  - mig: web\n"
        "    min: 5\n"
        "    max: 2\n"
        "    options: {scale_down_unneeded_time: 5}\n"
        "  - {name_regex: '(?<=a)b', max: many}\n"
        "  - {max: 1, max: 2}\n"
        "  - 0:3:web\n"
        "  - mig:namePrefix=a,max=0\n"
    ) == [
        "c.yaml:2: server.listen: "
        "must be HOST:PORT, such as 127.0.0.1:8086, or :8086 for any address",
        "c.yaml:3: server.tls.key: is required; add it",
        "c.yaml:3: server.tls.cacert: is required; add it",
        "c.yaml:5: gce.projcet: unknown key; did you mean project?",
        "c.yaml:6: gce.locations[0]: "
        "must be a zone, such as us-central1-a, or a region, such as us-central1",
        "c.yaml:10: node_groups[0].max: must be at least min, which is 5",
        "c.yaml:11: node_groups[0].options.scale_down_unneeded_time: "
        "must be a duration with a unit, such as 90s, 5m or 1h30m",
        "c.yaml:12: node_groups[1].name_regex: "
        "must be a regular expression in RE2 syntax (invalid perl operator: (?<=)",
        "c.yaml:12: node_groups[1].max: must be a whole number, such as 10",
        "c.yaml:13: node_groups[2].max: is already set on line 13; keep one",
        "c.yaml:13: node_groups[2]: needs one of mig, name_prefix or name_regex",
        "c.yaml:14: node_groups[3]: repeats node_groups[0] (mig=web); keep one",
        "c.yaml:15: node_groups[4].max: must be 1 or more in a discovery entry",
    ]


@pytest.mark.parametrize(
    ("server", "text"),
    [
        ("", "server.tls: is required"),
        ("{tls: }", "server.tls: is required"),
        ("{insecure: false}", "server.tls: is required"),
        ("{tls: {}}", "server.tls.cert: is required"),
        ("{tls: {cert: a, key: b, cacert: ''}}", "server.tls.cacert: must be the path of a file"),
        ("{tls: {cert: a, key: b, cacert: c}, insecure: true}", "cannot go with tls"),
    ],
)
def test_plaintext_is_never_a_fallback(problems, server, text):
    assert text in problems(f"server: {server}", serving=True)[0]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("#" * (4 * 2**20 + 1), "larger than 4 MiB"),
        (BOMB, "use fewer aliases"),
        (
            BOMB.replace("[x, x]", "{x: y}").replace("[*", "{<<: [*").replace("]\n", "]}\n"),
            "fewer aliases",
        ),
        ("a: &a [*a]", "no anchor before it"),
        ("[" * 100_000, "nest"),
        ("[" * 40 + "]" * 40, "nested more than 32 deep"),
        ("gce:\n\tproject: hunter2", "c.yaml:2: not YAML"),
        ("gce: {provider_id: k3s://{name}}", "c.yaml:1:"),
        ("gce:\n  project:\xa0a\n  locations: b", "line 2 has a no-break space"),
        ("```yaml\ngce:", "remove the Markdown fence"),
        ("- hunter2", "must be a block of keys"),
        ("gce:\n---\nlog:", "second document"),
        (b"\x00\x01", "control characters"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_file_that_is_no_configuration_is_refused(problems, content, text):
    (problem,) = problems(content)
    assert text in problem
    assert "hunter2" not in problem


KEYS = st.sampled_from(re.findall(r"(\w+):", EXAMPLE))
VALUES = st.recursive(
    st.none() | st.text(max_size=8) | st.sampled_from(["1", "-1", "web", "0:1:a", "true", "mig:"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(section=st.sampled_from(["server", "gce", "prices", "node_groups", "log"]), value=VALUES)
def test_any_data_gives_a_configuration_or_a_placed_error(tmp_path_factory, section, value):
    file = tmp_path_factory.getbasetemp() / "any.yaml"
    file.write_text(yaml.safe_dump({section: value}))
    try:
        ConfigLoader(file).load(serving=True)
        found = ()
    except InputError as error:
        found = [str(each) for each in error.problems]
    assert all(re.match(r".*any\.yaml:\d+: ", each) for each in found)


def test_flags_add_groups_and_win_over_the_file(load):
    config = load(
        "server: {listen: ':1'}\nnode_groups: [{mig: a, max: 1}]",
        serving=True,
        nodes=["1:2:projects/example.com:acme/zones/us-east1-b/instanceGroups/b"],
        discovery=["mig:namePrefix=c{1,2}-,min=0,max=3"],
        settings={"--listen": "[::1]:2", "--insecure": True, "--cert": None},
    )
    assert (str(config.server.listen), config.server.insecure) == ("[::1]:2", True)
    keys = [each.key for each in config.node_groups]
    assert keys == ["mig=a", "mig=example.com:acme/us-east1-b/b", "name_prefix=c{1,2}-"]


def test_a_mistake_in_a_flag_is_reported_under_the_flag(problems):
    found = problems("", nodes=["3:1:web"], discovery=["asg:tag=a"], settings={"--listen": "x"})
    flags = sorted(each.partition(": ")[0] for each in found)
    assert flags == ["--listen", "--node-group-auto-discovery asg:tag=a", "--nodes 3:1:web"]


def test_a_command_prints_each_problem_and_exits_2(tmp_path):
    (tmp_path / "c.yaml").write_text("sever: 1\n")
    result = migscaler("serve", "--config", "c.yaml", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("error: c.yaml:1: sever: unknown key; did you mean server?\n")
    assert "error: c.yaml:1: server.tls: is required" in result.stderr


def test_gce_conf_as_real_clusters_write_it(tmp_path):
    (tmp_path / "gce.conf").write_bytes(
        codecs.BOM_UTF8 + b"; made by hand\r\n[Global]\r\n  Project-ID = 1234 # a number\r\n"
        b'multizone\r\nnode-tags = a\r\nnode-tags = b\r\n\tlocal-zone = "us-east1-b"\r\n'
        b'token-url = nil\r\ntoken-body = "{\\"a\\": \\"b;#\\"}"\r\n[other]\r\nproject-id = no\r\n'
    )
    assert read_gce_conf(tmp_path / "gce.conf") == GceConf(
        "1234", "us-east1-b", None, '{"a": "b;#"}'
    )


def test_gce_conf_mistakes_have_their_lines(tmp_path):
    (tmp_path / "gce.conf").write_text('a = b\n[global]\nlocal-zone = x\ntoken-body = "hunter2\n')
    with pytest.raises(InputError) as caught:
        read_gce_conf(tmp_path / "gce.conf")
    assert re.findall(r"gce\.conf:(\d)", str(caught.value)) == ["1", "3", "4"]
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("step", [1, -1], ids=["broad first", "narrow first"])
@pytest.mark.parametrize(
    ("broad", "narrow"),
    [
        ("nodes-", "nodes-gpu-"),
        ("nodes-", "nodes-.*pu"),
        ("nodes-[a-z0-9]+", "nodes-gpu"),
        ("nodes-(cpu|gpu|highmem)", "nodes-gpu-"),
        ("(nodes|workers)-", "nodes-g"),
        ("nodes-(preemptible-)?", "nodes-g"),
        ("nodes-", "nodes-[gt]"),
        (".*", "n"),
    ],
)
def test_among_discovery_flags_the_more_specific_wins(load, broad, narrow, step):
    flags = [f"mig:namePrefix={broad},min=0,max=100", f"mig:max=2,namePrefix={narrow}"][::step]
    entries = load("", discovery=flags).node_groups
    assert [each.max for each in entries if each.matches("nodes-gpu-a")] == [2, 100]


def test_the_file_keeps_its_order_and_the_later_of_two_equal_flags_wins(load):
    file = "node_groups: ['mig:namePrefix=a,max=1', 'mig:namePrefix=ab,max=2']"
    flags = ["mig:namePrefix=abc.,max=3", "mig:namePrefix=ab.d,max=4"]
    assert [each.max for each in load(file, discovery=flags).node_groups] == [1, 2, 4, 3]


@pytest.mark.parametrize("cut", ["", "# nothing yet", "log: {level: info}", "node_groups:"])
@pytest.mark.parametrize("nodes", [(), ["0:1:other"]])
def test_a_file_that_loses_node_groups_starts_but_does_not_reload(tmp_path, cut, nodes):
    file = tmp_path / "c.yaml"
    loader = ConfigLoader(file, nodes=nodes, settings={"--insecure": True})
    file.write_text("node_groups: [0:1:web]")
    running = loader.load()
    file.write_text(cut)
    with pytest.raises(InputError, match=r"write node_groups: \[\]"):
        loader.reload(running)
    assert len(loader.reload(loader.load()).config.node_groups) == len(nodes)
    file.write_text("node_groups: []")
    assert len(loader.reload(running).config.node_groups) == len(nodes)


def test_a_block_or_list_has_a_limit(problems):
    for text in ("".join(f"k{n}:\n" for n in range(300_000)), "a:\n" * 60_000, "- a\n" * 60_000):
        (problem,) = problems(text)
        assert "more than 50000 keys or items" in problem


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"k{n}:\n" for n in range(5000)),
        "log:\n" * 5000,
        "node_groups:\n" + "- {a: 1, signals: [{b: 1}]}\n" * 5000,
    ],
    ids=["unknown", "repeated", "nested"],
)
def test_only_the_first_hundred_mistakes_are_reported(problems, text):
    *first, last = problems(text)
    assert len(first) == 100
    assert "has more mistakes" in last


def test_a_long_chain_of_merges_is_not_deep(load):
    chain = "".join(f"- &a{n + 1} {{<<: *a{n}, mig: m{n}}}\n" for n in range(50))
    assert len(load(f"node_groups:\n- &a0 {{mig: m, max: 1}}\n{chain}").node_groups) == 51


# With a regular expression that backtracks, each of these runs into the suite's timeout.
@pytest.mark.parametrize("line", ['a ={}"', 'a{}"', 'a = b{}"', '[a{}"', '[a "b"{}x'])
def test_a_long_line_of_gce_conf_is_refused(tmp_path, line):
    (tmp_path / "gce.conf").write_text("[global]\n" + line.format(" " * 1_000_000))
    with pytest.raises(InputError, match=r"gce\.conf:2: must be"):
        read_gce_conf(tmp_path / "gce.conf")


def test_a_long_selector_is_refused(problems):
    signal = {"type": "kubernetes-workload", "metadata": {"podSelector": "," * 10**6, "value": 1}}
    (problem,) = problems(f"node_groups: [{{mig: a, max: 1, signals: [{signal}]}}]")
    assert "podSelector" in problem


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("pools: {ci: {}}\nnode_groups: [{mig: a, max: 1, pool: CI}]", "did you mean ci?"),
        ("node_groups: [{mig: a, max: 1, pool: ci}]", "node_groups[0].pool: is not a key of pools"),
        ("pools: {ci: {min: 3, max: 2}}", "pools.ci.max: must be at least min"),
        ("pools: {ci: {move_back: 0}}", "pools.ci.move_back: must be 1s or more"),
        ("pools: {ci: {replace: {older_than: 0}}}", "pools.ci.replace.older_than: must be 1s or"),
        ("pools: {ci: {replace: {at_once: 0}}}", "pools.ci.replace.at_once: must be"),
        (
            "pools: {ci: {replace: {window: {timezone: UTC, start: 0 1 * * *}}}}",
            "pools.ci.replace.window.end",
        ),
        ("pools: [ci]", "pools: must be a block"),
        ("server: {insecure: true, expander_listen: ':1'}", "expander_listen: needs TLS"),
    ],
)
def test_mistakes_about_pools_name_their_key(text, problem, tmp_path):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError) as caught:
        ConfigLoader(tmp_path / "config.yaml").load()
    assert [problem in str(each) for each in caught.value.problems] == [True]


@pytest.mark.parametrize(
    ("line", "outside", "in_a_pod"),
    [
        ("", False, True),
        ("cluster:", False, True),
        ("cluster: {}", True, True),
        ("cluster: true", True, True),
        ("cluster: false", False, False),
        ("cluster: off", False, False),
    ],
)
def test_a_server_in_a_pod_sees_its_cluster_unless_told_not_to(
    tmp_path, monkeypatch, line, outside, in_a_pod
):
    (file := tmp_path / "config.yaml").write_text(f"node_groups: []\n{line}\n")
    assert bool(ConfigLoader(file).load().config.cluster) is outside
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    view = ConfigLoader(file).load().config.cluster
    assert bool(view and view.delete_stale_nodes) is in_a_pod
