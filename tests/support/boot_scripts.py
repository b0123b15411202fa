"""Generates shell scripts from a seed, with secrets planted in them, for real bash to run.

They call only stubs and a few file tools, and write only to fixed names below their own folder.
The reader cannot know what `yes`, `no` and `say` do, and `probe` records its arguments. The scripts
keep to what the reader assumes of any boot: an action before `&&` succeeds, and a guard is passed.
"""

import random
import re
import string

# A capital in angle brackets is filled in by the method of that letter.
WORDS = (
    *("$<V>", '"$<V>"', "${<V>}x", '"<L>$<V>"', "<L>", "<L>", "<L>", '""', "'<L> <L>'", "<S>"),
    *("$1", '"$2"', "$3", '"${4}"', "$#", '"$@"', "$@", '"$*"', "$*", '"<L>$@"', "${10}"),
    *('"${r[@]}"', "${r[*]}", "$r", "${r[1]}", "${#r[@]}", '"${r[@]:1}"', '"${@:2}"'),
    *("${<V>:-<L>}", "${<V>-<L>}", "${<V>:=<L>}", "${<V>:+<L>}", '"${1:-<L>}"', "${2-$<V>}"),
    *('${<V>:-"<L> <L>"}', '"${<V>:-"<L>"}"', "${<V>:-${<V>:=<L>}}", "${<V>%?}", "${#<V>}"),
    *("$(say <L>)", "$(say)", "$(say <L> <L>)", '"$(say <L>)"', "`say <L>`", "$((n++))", "$n"),
    *(
        "$[n++]",
        "${r[n++]}",
        "${!r[*]}",
        "${<V>^^}",
        "${<V>/v/w}",
        "<L>{1..2}",
        "' <L> '",
        "<L>\\\n<L>",
    ),
    *('"$(say "<L> <L>")"', "${<V>:-$(say <L>)}", '"${<V>:+--x $<V>}"', "'$<V>'", r'"\$<V>\""'),
    *("{<L>,<L>}", "f*", "<L>,<L>", r"<L>\ <L>", r"$'<L>\t<L>'", "\"<L>\"'<L>'", '$"<L>"'),
)
VARIABLES = (
    *("<V>=<T>", "<V>=<T>", "<V>=<L>", "<V>=<L>", "<V>+=<T>", '<V>="$<V> <L>"', "<V>+=,<L>"),
    *("<V>=", "<V>=<T> <V>=<T>", "unset <V>", "unset -v <V> r", "unset 'r[0]'", "r[1]=<L>"),
    *("r=(<A>)", "r+=(<A>)", "r=<L>", "r=([1]=<L> [0]=<L>)", "declare -a r=(<A>)"),
    *(
        "export <V>=<T>",
        "export <V>",
        "export -n <V>",
        "export <V>=<T> <V>=<T>",
        'export "<V>=<L>"',
    ),
    *("declare <V>=<T>", "declare -g <V>=<T>", "declare -u <V>", "declare -x <V>=<L>"),
    *("local <V>=<T>", "local <V>", "local <V>=<T> <V>=<T>", "typeset <V>+=<L>"),
    *("declare -i n; n=1+1", "let n=n+1", "((n += 2))", "n=3", ": $((n = 7))", ": <A>"),
    *("read <V> <<< <L>", "read -ra r <<< '<L> <L>'", "IFS=, read <V> <V> <<< <L>,<L>"),
    *("mapfile -t r <<< <L>", "getopts x: <V> -x <L>", "printf -v <V> %s-%s <A>"),
    *("printf -v<V> <L>", "eval <V>=<L>", "eval '<V>=$<V>'", '[ -n "${<V>:=<L>}" ]'),
    *("[[ $<V> == ${<V>:=<L>} ]]", "case ${<V>:=<L>} in *) ;; esac", "! <V>=<L>", "local -a r"),
    *("declare <V>", "local -x <V>=<T>", "command export <V>=<L>", "<V>=<L> export <V>=<L>"),
    *(
        "<V>=<T> > f3",
        "<V>=<T> 2>/dev/null",
        "say | <V>=<L>",
        "cat <<< <W> > f3",
        "<V>=$(<V>=<L>; shift; say <L>)",
    ),
    *("<V>=<L> true", "<V>=<L> eval '<V>=$<V>'", "<V>=<L> & wait", "set -a", "set +a"),
)
ARGUMENTS = (
    *("shift", "shift", "shift 2", "shift 3", "shift 0", "shift 9", "shift $n", "shift $(say 2)"),
    *("set -- <A>", "set -- <A>", 'set -- "$@" <W>', "set <L> <A>", "set --", "set -f -- <A>"),
    *("builtin shift", "command shift 2", "time shift", "eval shift 2", "set -o pipefail"),
)
RARE = (
    *("IFS=,", "IFS=", "unset IFS", r"IFS=$'\n\t'", "declare -n e=<V>; e=<L>", "set -k"),
    *('eval "$(say <V>=<L>)"', "$(say shift)", ". <(say '<V>=<L>; shift')", "export $(say <V>=x)"),
    *("trap '<V>=<L>' DEBUG", "shopt -s lastpipe; say <L> | read <V>", "pushd <H>", "cd <H>"),
    *('eval "$(say <V>)=<L>"', "readonly d=<L>; a=$d", "unset -f g", "(exec ><F>; echo <L>)"),
    *("exec 3>><F>; echo <L> >&3", "select <V> in <L>; do :; done"),
    *("if <C>; then g() { <V>=<L>; }; fi", "function g { shift; <V>=$1; } ><F>", "set - <A>"),
)
FILES = (
    *("echo <A> > <F>", "echo <A> >> <F>", "echo -n <L> >> <F>", "printf '%s=%s\\n' <A> > <F>"),
    *("cat > <F> <<E\n<L> $<V> ${<V>:-<L>} $1\nE\n:", "cat <F> > <F>", "cat -n <F> > f3"),
    *("cp <F> <F>", "cp -n <F> <F>", "cp <F> sub", "mv <F> <F>", "rm -f <F>", "rm -f f*"),
    *("echo <L> | tee <F>", "echo <L> | tee -a <F> <F>", "say <L> > <F>", "put <F>", ": > <F>"),
    *("sed -i s/v./<L>/ <F>", "sed -i -n s/v/w/ <F>", "sed s/v/w/g <F> > f3", "say 2> <F>"),
    *("{ read <V>; cat; } < f0 > <F>", "echo <L> > <F> > <F>", "<V>=$(echo <L> > <F>)"),
    *("echo '<V>=<L>; shift' > s; . ./s", "echo 'return; <V>=<L>' > s; . ./s <A>"),
    *("echo 'probe <N> \"$@\" $<V>' > s; <V>=<L> bash s <A>", "bash -c 'probe <N> $1 $<V>' <A>"),
    *("cat <<'E' | tee <F> > f3\n$<V>\nE\n:", "echo -e '<L>\\t<L>' &> <F>", "echo <L> >&2 > <F>"),
    *("{ echo <L>; <C> && echo <L>; echo <L> >&2; } >> <F>", "printf '%3s%d' <L> 07 > <F>"),
    *("bash -s -- <A> <<'E'\nshift; probe <N> \"$@\" $<V>\nE\n:", "{ cat; cat; } <<< <L> > <F>"),
    *("env -i PATH=$PATH bash -c 'probe <N> \"$<V>\"'", "env -u a bash -c 'probe <N> \"$a\"'"),
)
COMPOUNDS = (
    *("if <C>; then <B>; fi", "if <C>; then <B>; else <B>; fi", "<C> && { <B>; }"),
    *("if <C>; then <B>; elif <C>; then <B>; else <B>; fi", "<C> || { <B>; }", "true && { <B>; }"),
    *("case <L> in v1) <B>;; v[2-5]) <B>;& *) <B>;; esac", "( <B> )", "{ <B>; } | cat"),
    *("{ <B>; echo <W>; } > <N>", "( <C> && exit; <B> )", "no && exit 1", "{ <B>; } & wait"),
)
TESTS = (
    *(
        '[ -n "$<V>" ]',
        "[ -z $<V> ]",
        "[ $<V> ]",
        '[ "$<V>" = <L> ]',
        "[ $<V> != <L> ]",
        "[ ! $1 ]",
    ),
    *("[[ ! -z $<V> ]]", "[[ $<V> == v* ]]", "[[ $<V> = <L> || $n -gt 1 && $# -le 2 ]]"),
    *(
        '[[ "$<V>" != "$<V>" ]]',
        "test <A>",
        "[ <L> = <L> -o -n <L> ]",
        "[ $n -eq 1 ]",
        "[ $<V>=x ]",
    ),
    *("! [ <L> = <L> ]", "[ -f f0 ]", "[[ ( -n $<V> || -z <L> ) && -z <L> ]]", "[ $n = 1 ] && no"),
    *("[ -z $n ] || yes", "[ $n = 1 ] | no", "{ [ $n = 2 ]; }", "[[ $<V> =~ v[1-4] ]]"),
)
LOOPS = (
    *("for <V> in <A>; do <B>; done", "for <V>; do <B>; done", "for i in 1 2; do <B>; done"),
    *("for i in $(say 1 2 3); do <B>; done", "for ((<N> = 0; <P> < 2; <P>++)); do <B>; done"),
    *("while read -r <V>; do <B>; done <<< $'<L>\\n<L>'", "until yes; do <B>; done"),
    "for i in 1 2 3; do <B>; [ $i = 2 ] && break; <B>; done",
)
USES = (
    "probe <N> --token <S>",
    "t=<S>; probe <N> --agent-token=$t",
    "K3S_TOKEN=<S> probe <N>",
    't=<S>; probe <N> -H "Authorization: Bearer $t"',
    'u() { probe <N> --discovery-token "$2"; }; u x <S>',
    't=<S>; echo "token: $t" > f5',
    "t=<S>; DB_PASSWORD=$t",
    "t=<S>; no && probe <N> --certificate-key $t",
    "t=<S>; : $(probe <N> --password $t)",
)
JOINS = (
    'k3s agent --node-label "a=$a" --node-label "b=$b" --node-label "c=$c,p=$1" --node-label k=<L>',
    'j() { shift <D>; m=(); for x; do m+=(--node-label "l-$x=$x"); done; k3s agent "${m[@]}"; }\n'
    "j <L> <S> <L> <A>",
    'j() { local x=$1; shift <D>; k3s agent --node-label "x=$x" --node-label "y=$1"; }\n'
    "j <A> <S> <A>",
)


class Script:
    def __init__(self, seed, folder):
        self._random, self._folder = random.Random(seed), folder
        self._depth, self._probes, self._jumps, self._functions = 0, 0, [], []
        self.secret = "s3" + "".join(self._random.choices(string.ascii_lowercase, k=12))
        lines = [
            f"cd {folder}; mkdir sub; printf 'v1\\nv2\\n' > f0; echo v3 > f1; echo v4 > f2",
            self._filled(self._random.choice(USES)),
            self._filled("a=<L>; b=<L>; n=1; r=(<L> <L>); set -- <L> <L> <S> <L>"),
        ]
        for name in ("g", "h"):
            self._jumps = ["return", "return 0"]
            lines.append(f"{name}() {{ {self._block()}; {self._probe()}; }}")
            self._functions.append(name)
        self._jumps = []
        lines += [self._statement() for _ in range(self._random.randint(2, 7))]
        lines += [self._filled('probe <N> "$a" "$b" "$c" "$n" "$@"')]
        self.text = "\n".join([*lines, self._filled(self._random.choice(JOINS)), ""])

    def _filled(self, form):
        return re.sub(r"<([A-Z])>", lambda match: self._part(match[1]), form)

    def _part(self, letter):
        choice = self._random.choice
        self._probes += letter == "N"
        return {
            "A": lambda: " ".join(self._part("W") for _ in range(self._random.randint(1, 4))),
            "B": self._block,
            "C": lambda: choice(("yes", "no", "! yes", *[self._filled(choice(TESTS))] * 3)),
            "D": lambda: choice("01234"),
            "F": lambda: choice(("f0", "f1", "f2")),
            "H": lambda: f"{self._folder}/sub",
            "L": lambda: f"v{choice('123456789')}",
            "N": lambda: f"p{self._probes}",
            "P": lambda: f"p{self._probes}",
            "S": lambda: self.secret,
            "T": lambda: self._filled(choice([each for each in WORDS if each[0] != "{"])),
            "V": lambda: choice("abc"),
            "W": lambda: self._filled(choice(WORDS)),
        }[letter]()

    def _probe(self):
        return self._filled("probe <N> <A>")

    def _block(self):
        self._depth += 1
        statements = [self._statement() for _ in range(self._random.randint(1, 3))]
        self._depth -= 1
        return self._random.choice(("; ", "\n", " # Why.\n")).join(statements)

    def _statement(self):
        calls = [f"{prefix}{name} <A>" for name in self._functions for prefix in ("", "<V>=<L> ")]
        # A function is listed only once its body is made, so that no script can recurse.
        calls += [f"export -f {name}; bash -c '{name} <L>'" for name in self._functions[:1]]
        jumps = [f"{test}{jump}" for jump in self._jumps for test in ("<C> && ", "<C> || ", "")]
        is_shallow = self._depth < 2
        kinds = {
            VARIABLES: 10,
            ARGUMENTS: 4,
            RARE: 0.7,
            FILES: 4,
            ("probe <N> <A>",): 4,
            COMPOUNDS: 3 * is_shallow,
            LOOPS: 2 * is_shallow,
            tuple(calls): 3 * bool(calls),
            tuple(jumps): 2 * bool(jumps),
        }
        [forms] = self._random.choices(list(kinds), list(kinds.values()))
        outer = self._jumps
        self._jumps = [*outer, "break", "continue", "break 2"] if forms is LOOPS else outer
        statement = self._filled(self._random.choice(forms))
        self._jumps = outer
        return statement
