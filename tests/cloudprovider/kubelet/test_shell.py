"""The ways in which scripts set k3s and RKE2 up, and what cannot be known from one."""

import pytest

from tests.support.boot_data import b64, gz64, labels, left_out, read, taints

GET = "curl -sfL https://get.k3s.io |"
CONFIG = "/etc/rancher/rke2/config.yaml"
YAML = "node-label:\n  - pool=a\n"


@pytest.mark.parametrize(
    "script",
    [
        f"{GET} K3S_URL=https://cp:6443 K3S_TOKEN=$(cat /t) sh -s - --node-label pool=a",
        f"{GET} sudo -E sh -s -- agent --token \"$T\" --node-label='pool=a'",
        f'{GET} \\\n  INSTALL_K3S_EXEC="agent \\\n --node-label pool=a" \\\n  sh -',
        f"export INSTALL_K3S_EXEC=\"--node-label 'pool=a'\"\n{GET} bash",
        f"set -a\nINSTALL_K3S_EXEC='agent --node-label=pool=a'\n{GET} sh -",
        f"{GET} sudo env K3S_URL=x sh -s - agent \\\r\n  --node-label pool=a\r\n",
        f"{GET}\n  sh -s - agent --node-label po\\\nol=a # --node-label not=this",
        "curl -o i.sh https://get.k3s.io && chmod +x i.sh && ./i.sh agent --node-label pool=a",
        "curl https://get.k3s.io > /tmp/i; sh /tmp/i agent --node-label pool=a",
        "K3S_URL=x bash <(curl https://example.com/i) --node-label pool=a",
        "nohup /usr/local/bin/k3s agent --node-label pool=a > /var/log/k3s.log 2>&1 &",
        'K=po; V=a; readonly L="${K}ol=$V"; k3s agent --node-label "$L"',
        'A="agent"; A+=" --node-label"; A="$A pool=${POOL:-a}"; k3s $A',
        'a=(agent --node-label); a+=("pool=a"); k3s "${a[@]}"',
        'for l in pool=a; do A+=" --node-label $l"; done; k3s agent $A',
        'main() { local p=$1; k3s agent --node-label "pool=$p"; }\nmain a',
        'retry() { shift; until "$@"; do sleep 1; done; }\nretry 3 k3s agent --node-label pool=a',
        f"until {GET} sh -s - agent --node-label pool=a; do sleep 5; done",
        f"for i in $(seq 5); do {GET} sh -s - agent --node-label pool=a && break; done",
        f"[ -f /done ] && exit 0\n{GET} sh -s - agent --node-label pool=a || exit 1",
        "k3s agent --node-label pool=a\nexit 0\nk3s agent --node-label pool=b",
        "unused() { k3s agent --node-label b=1; }\nk3s agent --node-label pool=a",
        "echo k3s agent --node-label b=1; k3s agent --node-label pool=a # k3s --node-label c=1",
        f"sudo bash -c '{GET} sh -s - agent --node-label pool=a'",
        "bash -s a <<'EOF'\nk3s agent --node-label pool=$1\nEOF",
        'echo P=a > /etc/v; . /etc/v; eval "k3s agent --node-label pool=$P"',
        "cat >/j <<'E'\n#!/bin/sh\nk3s agent --node-label pool=$P\nE\nP=a /j",
        f"mkdir -p /etc/rancher/rke2 && cat > {CONFIG} <<EOF\n{YAML}EOF",
        f"cat <<'EOF' | sudo tee {CONFIG} >/dev/null\n{YAML}token: $(\nEOF",
        f'sudo tee -a "{CONFIG}" <<"END" >/dev/null\n{YAML}ENDPOINT: x\nEND\n',
        f"cat<<EOF>{CONFIG}\n{YAML}EOF",
        f"cat <<-EOF >{CONFIG}\n\tnode-label:\n\t  - pool=a\n\tEOF",
        f"P=a\ncat >{CONFIG} <<EOF\ntoken: $(get (x))\nip: `ip`\nnode-label:\n  - pool=${{P}}\nEOF",
        f"L=pool=a\ncat >{CONFIG} <<EOF\nnode-label:\n  $L\nEOF",
        f"ip a | grep x | cut -f1\ncat >{CONFIG} <<EOF\n{YAML}EOF",
        f"ip a | grep x | cut -f1 # Why.\necho 'node-label: pool=a' | cat > {CONFIG}",
        f'C={CONFIG}\necho "node-label:" > $C\necho "  - pool=a" >> $C',
        f'{{ echo "node-label:"; echo "  - pool=a"; }} >> {CONFIG}',
        f'echo -e "node-label:\\n  - pool=a" | sudo tee {CONFIG}',
        f"printf '%s\\n' node-label: '  - pool=a' > {CONFIG}",
        f"tee {CONFIG} <<< 'node-label: [pool=a]'",
        f"echo {b64(YAML)} | base64 -d > {CONFIG}",
        f"base64 --decode <<EOF | gunzip > {CONFIG}\n{gz64(YAML)}\nEOF",
        f"cd /etc/rancher; echo '{YAML}' > /tmp/c; sudo mv /tmp/c rke2/config.yaml",
        f"echo 'node-label: pool=_P_' > {CONFIG}; sed -i 's/_P_/a/g' {CONFIG}",
        f"export P=a; echo 'node-label: pool=$P' | envsubst > {CONFIG}",
        f"echo 'node-label: b=1' > {CONFIG}; echo '{YAML}' > {CONFIG}",
        f"echo '{YAML}' > {CONFIG}; if x; then echo 'server: y' >> {CONFIG}; fi",
        f"echo é😀; echo '{YAML}' > {CONFIG}",
        "e=pool; k3s agent --node-label ${e}=b,$e=a",
        "P=a; { P=b; } | cat; (P=c; exit); k3s agent --node-label pool=$P",
        "P=a; f() { local P=b; }; f; k3s agent --node-label pool=$P",
        "f() { x || return 1; k3s agent --node-label pool=a; }; f",
        'f() { shift 3; for l; do A+=" --node-label $l"; done; k3s agent $A; }; f b=1 c d pool=a',
        'f() { shift 2; k3s agent --node-label "$@"; }; f "" "$(x)" pool=a',
        "set -euo pipefail; IFS=$'\\n\\t'; set b=1 pool=a; shift; k3s agent --node-label $1",
        "P=a; I=$(x) 2>/dev/null || true\nJ=1 >/dev/null 2>&1\nk3s agent --node-label pool=$P",
        "if x; then f() { apt; }; else f() { dnf; }; fi; P=a; f; k3s agent --node-label pool=$P",
        "IFS=,; L=--node-label,pool=a; k3s agent $L",
        "P=a; . /etc/os-release; trap 'echo $P' ERR; k3s agent --node-label pool=$P",
        ". /etc/profile; P=a; k3s agent --node-label pool=$P",
        "P=a; P=b & f() { declare P=c; }; f; k3s agent --node-label pool=$P",
        "printf -v L %s=%s pool a; command k3s agent --node-label $L",
        "P=a; if x; then P=b; exit 1; fi; k3s agent --node-label pool=$P",
        "if x; then P=a; else P=a; fi; k3s agent --node-label pool=$P",
        'r() { for i in 1 2 3; do "$@" && return; sleep $((i *= 2)); done; }\n'
        "f() { r x; k3s agent --node-label pool=a; }; r f",
        "exec > >(tee /log) 2>&1; exec k3s agent --node-label pool=a; k3s agent --node-label b=1",
        f"T=$(mktemp); U=$(mktemp); echo '{YAML}' >$T; echo b >$U; install -m 600 $T {CONFIG}",
        f"echo '{YAML}' >/config.yaml; D=/etc/rancher/rke2; mkdir $D; cp /config.yaml $D",
        f"echo '{YAML}' >{CONFIG}; ls {CONFIG}; x $A.$B >$LOG; rm -f *; y --config {CONFIG}",
    ],
)
def test_ways_to_give_one_label(script):
    settings = read(script)
    assert (labels(settings), left_out(settings)) == ({"pool": "a"}, ())


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("k3s agent --node-label pool=a --node-label b=$(secret)", 1),
        ("k3s agent --node-label pool=a,b=`secret`", 1),
        ('B=$(secret)\nk3s agent --node-label pool=a --node-label "b=x$B"', 2),
        ("k3s agent --node-label pool=a --node-label b=$HOSTNAME", 1),
        ("B=1\nread B\nk3s agent --node-label pool=a --node-label b=$B", 3),
        (". /etc/secret\nk3s agent --node-label pool=a --node-label b=${B:-1}", 2),
        ("B=12\nk3s agent --node-label pool=a --node-label b=${B%2}", 2),
        ("B=1\nif x; then B=2; fi\nk3s agent --node-label pool=a --node-label b=$B", 3),
        ("B=1\ncase $x in y) B=2;; esac\nk3s agent --node-label pool=a,b=$B", 3),
        ('A="--node-label pool=a"\nhas_gpu && A="$A --node-label b=1"\nk3s agent $A', 3),
        ("k3s agent --node-label pool=a $(secret)", 1),
        *(
            (f"B=1; set -- 1 2; {form}; k3s agent --node-label pool=a,b=$B$1", 1)
            for form in (
                *("shift $N", "set -- $(x) 1", "x && shift", "while x; do shift; done"),
                *("getopts a B", "read -raB", "let B++", "((B += 1))", ": $((B = 2))"),
                *("declare -u B; B=b", "readonly B; B=2", "unset 'B[0]'", "export $(x)"),
                *('eval "$(x)"', ". /etc/other", "$COMMAND", "x && f() { :; }; f"),
                *("f() { x || return 1; B=2; }; f", "for i in 1 2; do x && break; B=2; done"),
                *("A=1; while x; do B=$A; A=2; done", "V=$(grep x y) && B=2"),
            )
        ),
        ("f() { x || return; B=2; }; B=1; f; k3s agent --node-label pool=a,b=$B", 1),
        ("B=1; for b in 2; do x && continue; B=$b; done; k3s agent --node-label pool=a,b=$B", 1),
        ("k3s agent --node-label pool=a\n[ -e x ] && k3s agent --node-taint b:NoSchedule", 2),
        ("k3s agent --node-label pool=a ||\nk3s agent --node-label b=1", 2),
        (f"echo '{YAML}' >{CONFIG}\nif x; then\necho '  - b=1' >>{CONFIG}\nfi", 5),
        (f"cat >{CONFIG} <<EOF\n{YAML}$secret\nEOF", 1),
        (f'cat >{CONFIG} <<EOF\n{YAML}  - b=B_\nEOF\nsed -i "s/B_/$(secret)/" {CONFIG}', 1),
        (f"curl secret > {CONFIG}.d/1.yaml\necho '{YAML}' >{CONFIG}", 1),
    ],
)
def test_what_is_not_literal_is_left_out_with_its_place(script, line):
    settings = read(script)
    assert (labels(settings), taints(settings)) == ({"pool": "a"}, [])
    [warning] = settings.stated.warnings
    assert warning.text.startswith("left out ")
    assert f"line {line} of startup-script" in str(warning)
    assert "secret" not in repr(settings)


@pytest.mark.parametrize(
    "script",
    [
        f"echo '{YAML}' >{CONFIG}; if x; then echo 'a: b' >{CONFIG}; fi",
        f"echo '{YAML}' >{CONFIG}; sed -i 's/pool=.*/pool=b/' {CONFIG}",
        f"echo '{YAML}' >{CONFIG}; yq -i '.node-label = []' {CONFIG}",
        "if x; then k3s agent --node-label pool=a; else k3s agent --node-label pool=b; fi",
        "if x; then k3s agent --node-label pool=a",
        f"echo '{YAML}' >{CONFIG}; curl -o {CONFIG} x",
        f"echo '{YAML}' >{CONFIG}; cp /other {CONFIG}",
        f"echo '{YAML}' >{CONFIG}; echo a: b >$FOLDER/config.yaml",
        f"echo '{YAML}' >{CONFIG}; x && rm -r /etc/rancher",
        f"echo '{YAML}' | cat -n >{CONFIG}",
        f"echo node-label: >{CONFIG}; x && echo tls-san: >>{CONFIG}; echo '- pool=a' >>{CONFIG}",
        f"export INSTALL_K3S_EXEC='--node-label pool=a'; {GET} sudo sh -",
        "P=a; declare -n R=P; R=b; k3s agent --node-label pool=$P",
        "set -n; k3s agent --node-label pool=a",
        "bash -n -c 'k3s agent --node-label pool=a'",
        "echo 'k3s agent --node-label pool=a' >/s; perl -pi -e s/a/b/ /s; sh /s",
        f"cat >{CONFIG} <<'EOF'\nnode-label: pool=$P\nEOF",
    ],
)
def test_a_value_that_may_have_been_replaced_is_not_kept(script):
    settings = read(script)
    assert labels(settings) == {}
    assert settings.stated.warnings


@pytest.mark.parametrize(
    "script",
    [
        "# k3s agent --node-label pool=a",
        "#!/usr/bin/env python3\nk3s agent --node-label pool=a",
        "cat > /README <<EOF\nk3s agent --node-label pool=a\nEOF",
        "systemctl disable k3s; ./other.sh --node-label pool=a",
    ],
)
def test_a_script_that_sets_nothing_up_gives_nothing(script):
    assert (read(script).joins, labels(read(script)), left_out(read(script))) == (False, {}, ())
