from pathlib import Path

import pytest

from config.errors import InputError
from config.line import read_line

LINE = """# Línea 1
state_dir = "state"
[recipes]
1 = "recipes/oak"
[source]
kind = "replay"
images = "scans"
[plc.tcp]
listen = "127.0.0.1:5020"
"""


@pytest.fixture
def read(tmp_path):
    for folder in "recipes/oak", "scans", "recipes/desert-oak", "recipes/sample":
        (tmp_path / folder).mkdir(parents=True)

    def run(text, encoding="utf-8"):
        (tmp_path / "line.toml").write_bytes(text.encode(encoding))
        return read_line(tmp_path / "line.toml")

    return run


def test_paths_start_at_the_file_and_nothing_listens_beyond_loopback(read, tmp_path):
    line = read(LINE.replace('state_dir = "state"', "").split("[plc")[0])
    assert (line.state_dir, line.recipes) == (tmp_path / "state", {1: tmp_path / "recipes/oak"})
    assert line.plc.tcp.listen == ("127.0.0.1", 5020)


def test_a_file_saved_on_windows_is_the_same(read):
    assert read(LINE.replace("\n", "\r\n").replace('"recipes/oak"', r"'recipes\oak'"), "utf-8-sig") == read(LINE)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(read, encoding):
    with pytest.raises(InputError, match="not UTF-8"):
        read(LINE, encoding)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("images", "imagse", "source.imagse: unknown key; did you mean images?"),
        ("state_dir", "colour", "colour: unknown key"),
        ('images = "scans"', "", "source.images: is missing"),
        ('"scans"', '"nowhere"', "source.images: no such folder: /"),
        ('"replay"', '"webcam"', "source: 'kind' must be one of 'replay', 'simulator', 'genicam', not 'webcam'"),
        ('kind = "replay"', "", "source: needs the key 'kind'"),
        ("127.0.0.1:5020", "5020", "plc.tcp.listen: must be an address and a port"),
        ("1 = ", "0 = ", "recipes.0: input should be greater than or equal to 1"),
        ('"recipes/oak"', r'"recipes\desert-oak"', "write paths with /"),
        ("[plc.tcp]", "[plc.opcua]", "plc.opcua: needs either a password_file"),
        ('state_dir = "state"', "workers = 0", "workers: input should be greater than or equal to 1, not 0"),
        ("[source]", "[source", "is not valid TOML"),
    ],
)
def test_a_mistake_gets_one_sentence_with_the_file_and_the_key(read, old, new, words):
    with pytest.raises(InputError) as caught:
        read(LINE.replace(old, new))
    assert words in str(caught.value)
    assert "line.toml: " in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("example", sorted(Path("config/examples").glob("*.toml")), ids=str)
def test_the_examples_are_valid(read, tmp_path, example):
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor/producer.cti").touch()
    assert read(example.read_text()).source.kind in example.read_text()
