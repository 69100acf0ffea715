import errno
import os
import signal

import pytest

from fuselens.cli.saving import save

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
    with pytest.raises(OSError, match="No space"):
        save(path, OLD, b"a longer text than before\n")
    assert contents(tmp_path) == {OLD}


@pytest.mark.parametrize("new", [b"short\n", b"a longer text than before\n"])
def test_the_file_is_whole_at_every_step_and_an_interrupt_waits(path, monkeypatch, request, new):
    # A shell starts background jobs with this signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    seen = set()

    def fsync(_):
        seen.add(path.read_bytes().rstrip())
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(KeyboardInterrupt):
        save(path, OLD, new)
    assert seen <= {OLD.rstrip(), new.rstrip()}
    assert path.read_bytes() == new


def test_a_file_that_changed_meanwhile_or_is_read_only_is_left(path):
    with pytest.raises(OSError, match="changed"):
        save(path, b"what was read", b"new")
    path.chmod(0o444)
    with pytest.raises(OSError, match="read-only"):
        save(path, OLD, b"new")
    assert path.read_bytes() == OLD
