"""State folders and the databases in them."""

import errno
import json
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from receipt_core import ReceiptError, db, system
from receipt_core.state import state_folder
from receipt_core.tree import blobs
from tests.support import posix_only, write

CREATE_TABLE = ["CREATE TABLE t (a)"]
ADD_COLUMN = ["ALTER TABLE t ADD b"]


def store_with_one_row(path):
    store = db.Database(path, [CREATE_TABLE])
    with store.write() as connection:
        connection.execute("INSERT INTO t VALUES (1)")
    return store


def rows(store):
    with store.read() as connection:
        return [tuple(row) for row in connection.execute("SELECT * FROM t")]


def test_an_older_store_is_migrated(tmp_path):
    store_with_one_row(tmp_path / "db")
    assert rows(db.Database(tmp_path / "db", [CREATE_TABLE, ADD_COLUMN])) == [(1, None)]


def test_a_newer_store_is_refused(tmp_path):
    store_with_one_row(tmp_path / "db")
    with pytest.raises(ReceiptError, match="newer release"):
        rows(db.Database(tmp_path / "db", []))


@posix_only
def test_state_is_private_and_ignored(tmp_path):
    store_with_one_row(tmp_path / "state/db")
    assert stat.S_IMODE((tmp_path / "state").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / "state/db").stat().st_mode) == 0o600
    assert (tmp_path / "state/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    ("files", "folder", "ignored"),
    [
        ({}, "notes/review", ["notes/review"]),
        ({"notes/a.md": ""}, "notes", []),
        ({}, ".umbrella/reports", [".umbrella", ".umbrella/reports"]),
    ],
)
def test_only_our_own_folders_are_hidden_from_git(tmp_path, files, folder, ignored):
    state_folder(write(tmp_path, files) / folder)
    found = {file.parent for file in tmp_path.rglob(".gitignore")}
    assert found == {tmp_path / name for name in ignored}


def test_a_store_that_was_deleted_is_made_again(tmp_path):
    store = store_with_one_row(tmp_path / "state/db")
    shutil.rmtree(tmp_path / "state")
    with store.write() as connection:
        connection.execute("INSERT INTO t VALUES (2)")
    assert rows(store) == [(2,)]
    assert (tmp_path / "state/.gitignore").exists()


def test_a_locked_store_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(db, "BUSY_SECONDS", 0.05)
    store = db.Database(tmp_path / "db", [CREATE_TABLE])
    with store.write(), pytest.raises(ReceiptError, match="is locked"), store.write():
        pass


def test_a_failed_write_changes_nothing(tmp_path):
    store = store_with_one_row(tmp_path / "db")

    def fail_halfway():
        with store.write() as connection:
            connection.execute("INSERT INTO t VALUES (2)")
            raise sqlite3.OperationalError("out of luck")

    with pytest.raises(ReceiptError, match="out of luck"):
        fail_halfway()
    assert rows(store) == [(1,)]


class OnReadOnlyDisk(db.Database):
    """Permissions do not bind root, so the refusal is raised here."""

    def connect(self):
        raise OSError(errno.EROFS, "Read-only file system")


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize(
    ("migrations", "expected"),
    [([CREATE_TABLE], [(1,)]), ([CREATE_TABLE, ADD_COLUMN], [(1, None)])],
    ids=["current", "older"],
)
def test_a_store_is_read_where_nothing_can_be_written(tmp_path, journal, migrations, expected):
    path = store_with_one_row(tmp_path / "odd #name%41/db").path
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal}")
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert rows(OnReadOnlyDisk(path, migrations)) == expected
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_store_that_cannot_be_created_reads_as_empty(tmp_path):
    assert rows(OnReadOnlyDisk(tmp_path / "db", [CREATE_TABLE])) == []


@pytest.mark.skipif(not system.IS_WINDOWS, reason="needs Windows paths")
def test_the_server_of_a_network_path_is_not_the_authority_of_its_uri():
    assert system.sqlite_uri(r"\\server\share\db", "ro") == "file:////server/share/db?mode=ro"


def test_a_file_that_is_no_database_is_named(tmp_path):
    write(tmp_path, {"db": "not a database, though long enough to have a header" * 3})
    with pytest.raises(ReceiptError, match="db is corrupt or not a database"):
        rows(db.Database(tmp_path / "db", [CREATE_TABLE]))


def test_a_column_that_is_not_json_is_reported_as_damage(tmp_path):
    store = store_with_one_row(tmp_path / "db")
    with pytest.raises(ReceiptError, match="db is corrupt"), store.read():
        json.loads("{")


def test_a_record_of_the_wrong_shape_is_reported_as_damage(tmp_path):
    with pytest.raises(ReceiptError, match="db is corrupt"), db.decoding(tmp_path / "db"):
        json.loads("[]")["status"]


@pytest.mark.parametrize("damage", ["DELETE FROM blobs", "UPDATE blobs SET data = 'text'"])
def test_damaged_content_names_its_database(tmp_path, damage):
    store = db.Database(tmp_path / "db", [[blobs.SCHEMA]])
    with store.write() as connection:
        key = blobs.BlobStore(connection).put(b"content")
        connection.execute(damage)
    with pytest.raises(ReceiptError, match="db is corrupt"), store.read() as connection:
        blobs.BlobStore(connection).get(key)
