"""Files as editors save them, and secrets, whose encoding is never guessed."""

import codecs
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloudprovider.config.documents import read_secret, read_text
from cloudprovider.errors import InputError
from cloudprovider.signals.settings.metadata import Secret
from cloudprovider.tls import certificates, pki

UNICODE = {
    "UTF-8": lambda text: text.encode(),
    "UTF-8 with BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16 LE": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}
EVERY = UNICODE | {"Windows-1252": lambda text: text.encode("cp1252")}
TEXTS = ["", "a", "é", "ñü", "a: café\n", "# Größe\nb: 5 €\n", '<?xml encoding="koi8-r"?>é']


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "file"

    def saved(raw):
        path.write_bytes(raw)
        return path

    return saved


@pytest.mark.parametrize("encode", EVERY.values(), ids=EVERY)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_even_short_files_are_read_exactly(saved, caplog, encode, line_end):
    assert [read_text(saved(encode(text.replace("\n", line_end)))) for text in TEXTS] == TEXTS
    assert caplog.messages == []


@given(st.binary(max_size=40))
def test_a_comment_in_any_code_page_leaves_the_rest_readable(saved, comment):
    text = read_text(saved(b"a: 1 # \x81" + comment + b"\nb: 2"))
    assert text.startswith("a: 1 # ")
    assert text.endswith("\nb: 2")
    assert not any("\x80" <= each <= "\x9f" for each in text)  # YAML refuses these.


@pytest.mark.parametrize("encode", UNICODE.values(), ids=UNICODE)
def test_a_secret_in_unicode_is_read(saved, encode):
    assert Secret("password", file=saved(encode("hunter2é\r\n"))).read() == "hunter2é"


@pytest.mark.parametrize(
    "raw",
    ["hunter2é".encode("cp1252"), "hunter2".encode("utf-16-le"), "hunter2".encode("utf-16")[:-1]],
    ids=["Windows-1252", "UTF-16 without BOM", "UTF-16 cut short"],
)
def test_a_secret_is_not_guessed_and_not_quoted(saved, raw):
    for read in (read_secret, lambda path: Secret("password", file=path).read()):
        with pytest.raises(InputError, match="save it as UTF-8") as caught:
            read(saved(raw))
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("encode", EVERY.values(), ids=EVERY)
def test_pem_is_read_whatever_its_comment_is_in(saved, tmp_path, encode):
    pki.write_set(tmp_path, datetime(2026, 1, 1, tzinfo=UTC))
    cert, key = ((tmp_path / name).read_text() for name in ("server.crt", "server.key"))
    path = saved(encode(f"friendlyName: café\n{cert}{key}".replace("\n", "\r\n")))
    assert certificates.certificates_pem(*certificates.read_certificates(path)).decode() == cert
    assert certificates.key_pem(certificates.read_key(path)).decode() == key
    assert key.strip() in Secret("key", file=path).read()
