"""Whatever happens to the file, an entry is right or it is missing."""

import os
import random
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fuselens.workspace.cache import entries, store
from fuselens.workspace.cache.store import Store

MEGABYTE = 2**20


def values(count, start=0, size=300):
    return {b"key%d" % number: random.Random(number).randbytes(size) for number in range(start, start + count)}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_REST_SECONDS", 0)
    monkeypatch.setattr(store, "_READ_WAIT_SECONDS", 0.01)
    return tmp_path / "fuselens" / "results.db"


def test_entries_outlast_their_store_and_are_private(path):
    assert Store(path, MEGABYTE).read([b"key0"]) == {} and not path.parent.exists()
    Store(path, MEGABYTE).write(values(3))
    assert Store(path, MEGABYTE).read([*values(5)]) == values(3)
    assert not (path.stat().st_mode | path.parent.stat().st_mode) & 0o077


def test_damage_costs_only_entries(path):
    kept, rng = values(40), random.Random(1)
    Store(path, MEGABYTE).write(kept)
    whole, lost = path.read_bytes(), 0
    damaged = [b"", b"no database", whole[:100], whole[: len(whole) // 2], bytes(len(whole))]
    for at in [*range(16, 100, 3), *(rng.randrange(len(whole)) for _ in range(150))]:
        damaged.append(whole[:at] + rng.randbytes(8) + whole[at + 8 :])
    for data in damaged:
        path.write_bytes(data)
        opened = Store(path, MEGABYTE)
        found = opened.read([*kept])
        assert found.items() <= kept.items()
        lost += found != kept
        opened.write(kept)
        opened.write(kept)
        assert opened.read([*kept]) == kept
    assert lost > 50


def test_it_may_be_removed_while_it_is_in_use(path):
    opened = Store(path, MEGABYTE)
    opened.write(values(2))
    assert opened.read([b"key0"])
    path.unlink()
    path.parent.rmdir()
    assert opened.read([b"key0"]) == {}
    opened.write(values(1, 5))
    assert Store(path, MEGABYTE).read([*values(9)]) == values(1, 5)


def test_the_size_is_bounded_and_what_is_used_stays(path, monkeypatch):
    opened, favourite = Store(path, 200_000), values(1, 10**6)
    opened.write(favourite)
    for turn in range(40):
        monkeypatch.setattr(store, "_now", lambda turn=turn: 10**9 + turn)
        assert opened.read([*favourite]) == favourite
        opened.write(values(20, 20 * turn, 2000))
        assert path.stat().st_size <= 200_000
    assert opened.read([b"key0", b"key799"]).keys() == {b"key799"}


def test_several_writers_at_once(path):
    def work(number):
        own = Store(path, MEGABYTE)
        for turn in range(10):
            own.write(values(5, 5 * (10 * number + turn)))
            assert own.read([*every]).items() <= every.items()

    every = values(200)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert len(Store(path, MEGABYTE).read([*every])) > 100


def test_a_lock_that_is_held_costs_nothing_once_it_is_released(path, monkeypatch):
    monkeypatch.setattr(store, "_WRITE_WAIT_SECONDS", 0.01)
    opened = Store(path, MEGABYTE)
    opened.write(values(1))
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        opened.write(values(1, 1))
        assert opened.read([b"key0"]) == {}
    assert opened.read([*values(2)]) == values(1)


def test_a_full_disk_keeps_what_was_there(path):
    opened, limits = Store(path, MEGABYTE), resource.getrlimit(resource.RLIMIT_FSIZE)
    opened.write(values(3))
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 * path.stat().st_size, limits[1]))
    try:
        opened.write(values(500, 3))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert opened.read([*values(503)]) == values(3)


def test_a_read_only_file_is_still_read(path, monkeypatch):
    """Permissions do not bind root, so SQLite is told."""
    Store(path, MEGABYTE).write(values(1))
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda name, *a, **k: connect(f"file:{name}?mode=ro", *a, uri=True, **k))
    opened = Store(path, MEGABYTE)
    opened.write(values(1, 1))
    assert opened.read([*values(2)]) == values(1)


@pytest.mark.parametrize("obstacle", ["file for a folder", "pipe", "link"])
def test_something_else_in_its_place_is_left_alone(path, tmp_path, obstacle):
    (notes := tmp_path / "notes").write_text("the user's")
    if obstacle == "file for a folder":
        path = notes / "results.db"
    else:
        path.parent.mkdir()
        os.mkfifo(path) if obstacle == "pipe" else path.symlink_to(notes)
    opened = Store(path, MEGABYTE)
    opened.write(values(1))
    assert opened.read([b"key0"]) == {} and notes.read_text() == "the user's"


def test_a_database_with_a_trigger_is_replaced(path):
    Store(path, MEGABYTE).write(values(1))
    with closing(sqlite3.connect(path)) as other:
        other.execute("CREATE TRIGGER forget AFTER INSERT ON entries BEGIN DELETE FROM entries; END")
    opened = Store(path, MEGABYTE)
    assert opened.read([b"key0"]) == {}
    opened.write(values(1))
    assert opened.read([b"key0"]) == values(1)


def test_a_relative_folder_is_never_taken(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", ".cache")
    assert entries.folder().is_relative_to(tmp_path)
    monkeypatch.setenv("HOME", "home")
    assert entries.folder() is None
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert entries.folder() == tmp_path / "fuselens"
