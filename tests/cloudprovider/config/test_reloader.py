from cloudprovider.config.reloader import Reloader
from cloudprovider.errors import InputError
from migscaler.config_loader import ConfigLoader


def test_a_file_is_loaded_once_it_holds_still(tmp_path):
    file, loaded = tmp_path / "file", []
    reloader = Reloader("file", lambda: [file], lambda: loaded.append(file.read_text()))
    for text in ("h", "ha", "half"):
        file.write_text(text)
        reloader.check()
    for _ in range(3):
        reloader.check()
    assert loaded == ["half"]


def test_a_failure_is_logged_once_and_tried_again(tmp_path, caplog):
    problems = ["not valid yet"] * 2

    def load():
        if problems:
            raise InputError(problems.pop())

    reloader = Reloader("file", lambda: [tmp_path / "file"], load)
    (tmp_path / "file").touch()
    for _ in range(100):
        reloader.check()
    assert (reloader.failures, reloader.successes, reloader.status().problems) == (1, 1, [])
    assert caplog.text.count("kept the old file: not valid yet") == 1


def test_an_unforeseen_error_is_a_failure_whose_text_is_not_kept(tmp_path):
    reloader = Reloader("file", lambda: [tmp_path / "file"], lambda: {}["hunter2"])
    (tmp_path / "file").touch()
    for _ in range(3):
        reloader.check()
    assert reloader.failures == 1
    [problem] = reloader.status().problems
    assert "KeyError" in problem.text
    assert "hunter2" not in str(problem)


def test_each_mistake_is_a_problem_with_its_own_cure(tmp_path, caplog):
    file = tmp_path / "config.yaml"
    reloader = Reloader("configuration", lambda: [file], ConfigLoader(file).load)
    file.write_text("backof: 5m\nlog: {level: info, level: info}\npools: {a: {min: few}}\n")
    for _ in range(2):
        reloader.check()
    problems = reloader.status().problems
    assert [(each.text, each.cure) for each in problems] == [
        (f"{file}:1: backof: unknown key", "Did you mean backoff?"),
        (f"{file}:2: log.level: is already set on line 2", "Keep one"),
        (f"{file}:3: pools.a.min: must be a whole number, such as 10", ""),
    ]
    assert {(each.subject, each.level) for each in problems} == {("configuration", "failure")}
    assert f"unknown key; did you mean backoff?; {file}:2: log.level" in caplog.text
