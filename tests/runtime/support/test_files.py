import os
import stat

import pytest

from regraft.runtime.support import cache
from regraft.runtime.support.diagnostics import RegraftError
from regraft.runtime.support.files import write_file, writing


def test_an_interrupted_write_leaves_no_trace(tmp_path):
    def interrupted():
        with writing(tmp_path / "out") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    write_file(tmp_path / "out", "old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"out": "old"}


def test_a_link_is_followed_and_permissions_stay(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to("target")
    write_file(link, "né")
    assert link.is_symlink()
    assert target.read_bytes() == "né".encode()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_file(tmp_path / "pipe", b"through")
    assert os.read(reader, 100) == b"through"
    os.close(reader)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("no/out", "No such file or directory"), ("", "Is a directory")],
)
def test_a_failure_names_the_file(tmp_path, name, reason):
    with pytest.raises(RegraftError) as caught:
        write_file(tmp_path / name, "text")
    message = f"{tmp_path / name}: error: cannot write the file: {reason}"
    assert str(caught.value) == message


def test_the_cache_follows_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("REGRAFT_CACHE_DIR", str(tmp_path / "own"))
    assert cache.cache_folder() == tmp_path / "own"
    monkeypatch.delenv("REGRAFT_CACHE_DIR")
    assert cache.cache_folder() == tmp_path / "regraft"


def test_a_damaged_cache_entry_is_a_miss():
    cache.store("test", "key", b"content\n")
    assert cache.fetch("test", "key") == b"content\n"
    entry = cache.cache_folder() / "test" / "key"
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.fetch("test", "key") is None


def test_an_unwritable_cache_is_no_error(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("REGRAFT_CACHE_DIR", str(tmp_path / "file"))
    cache.store("test", "key", b"content")
    assert cache.fetch("test", "key") is None


def test_a_digest_tells_its_parts_apart():
    assert cache.digest("ab", "c") != cache.digest("a", "bc")
