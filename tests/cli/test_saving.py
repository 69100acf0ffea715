import errno
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import pytest

from fuselens.cli.saving import save, write

OLD = b"old text\n"


@pytest.fixture(params=["alone", "hard link"])
def path(request, tmp_path):
    (tmp_path / "a.c").write_bytes(OLD)
    if request.param == "hard link":
        os.link(tmp_path / "a.c", tmp_path / "b.c")
    return tmp_path / "a.c"


def contents(folder):
    return {each.read_bytes() for each in folder.iterdir()}


@pytest.mark.parametrize("new", [b"short", b"a longer text than before\n"])
def test_modes_and_links_stay(path, tmp_path, new):
    path.chmod(0o751)
    os.utime(path, (0, 0))
    (tmp_path / "link.c").symlink_to("a.c")
    names = set(tmp_path.iterdir())
    save(tmp_path / "link.c", OLD, new)
    assert contents(tmp_path) == {new}
    assert set(tmp_path.iterdir()) == names
    assert (tmp_path / "link.c").is_symlink()
    assert path.stat().st_mode & 0o777 == 0o751
    assert path.stat().st_mtime > 0


@pytest.mark.parametrize("failing_call", [1, 2])
def test_a_full_disk_leaves_the_old_text(path, tmp_path, monkeypatch, failing_call):
    calls, last = [], min(failing_call, path.stat().st_nlink)

    def fsync(_):
        calls.append(None)
        if len(calls) == last:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space left on device; the file is unchanged"):
        write(path, OLD, b"a longer text than before\n")
    assert contents(tmp_path) == {OLD}


def test_text_that_cannot_be_put_back_is_kept_elsewhere(tmp_path, monkeypatch):
    path, elsewhere, pwrite = tmp_path / "a.c", tmp_path / "elsewhere", os.pwrite
    path.write_bytes(OLD)
    os.link(path, tmp_path / "b.c")
    elsewhere.mkdir()

    def write_part_and_fail(descriptor, _, offset):
        pwrite(descriptor, b"new", offset)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "pwrite", write_part_and_fail)
    monkeypatch.setattr(tempfile, "tempdir", str(elsewhere))
    with pytest.raises(OSError, match=f"may be damaged, and its old text is in {elsewhere}"):
        write(path, OLD, b"new text\n")
    assert contents(elsewhere) == {OLD}


@pytest.mark.parametrize("new", [b"short\n", b"a longer text than before\n"])
def test_the_file_is_whole_at_every_step(path, monkeypatch, new):
    seen = set()
    monkeypatch.setattr(os, "fsync", lambda _: seen.add(path.read_bytes().rstrip()))
    write(path, OLD, new)
    assert seen <= {OLD.rstrip(), new.rstrip()}
    assert path.read_bytes() == new


def test_a_write_that_has_begun_is_finished_after_a_kill(path, tmp_path):
    size = 30_000_000

    def sizes():
        return {entry.name: entry.stat().st_size for entry in os.scandir(tmp_path)}

    def wait_for(condition):
        deadline = time.monotonic() + 60
        while True:
            with suppress(FileNotFoundError):
                if condition():
                    return
            assert time.monotonic() < deadline
            time.sleep(0.001)

    before = sizes()
    program = f"from pathlib import Path; from {save.__module__} import save; save(Path('a.c'), {OLD}, b'x' * {size})"
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, start_new_session=True) as command:
        wait_for(lambda: sizes() != before)
        os.killpg(command.pid, signal.SIGKILL)
    wait_for(lambda: sizes() == dict.fromkeys(before, size) and contents(tmp_path) == {b"x" * size})


def test_a_file_that_changed_meanwhile_or_is_read_only_is_left(path):
    with pytest.raises(OSError, match="changed"):
        save(path, b"what was read", b"new")
    path.chmod(0o444)
    with pytest.raises(OSError, match="read-only"):
        save(path, OLD, b"new")
    assert path.read_bytes() == OLD
