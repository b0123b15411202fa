from cloudprovider.config.reloader import Reloader
from cloudprovider.errors import InputError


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
    assert (reloader.failures, reloader.successes, reloader.problem) == (1, 1, "")
    assert caplog.text.count("kept the old file: not valid yet") == 1


def test_an_unforeseen_error_is_a_failure_whose_text_is_not_kept(tmp_path):
    reloader = Reloader("file", lambda: [tmp_path / "file"], lambda: {}["hunter2"])
    (tmp_path / "file").touch()
    for _ in range(3):
        reloader.check()
    assert reloader.failures == 1
    assert "KeyError" in reloader.problem
    assert "hunter2" not in reloader.problem
