import errno
import os
import shutil
import threading
from types import SimpleNamespace

import pytest

from wheelforge.core.errors import InputError
from wheelforge.store.store import Store
from wheelforge.system.atomic import remove
from wheelforge.system.disk import DiskFullError


def fill(tmp_path, error):
    def make(folder):
        raise error

    with Store(tmp_path) as store:
        store.ensure("tools", "key", make)


@pytest.mark.parametrize(
    "error",
    [
        InputError("The patch does not apply.", detail="write error: No space left on device"),
        OSError(errno.EDQUOT, os.strerror(errno.EDQUOT)),
    ],
)
def test_a_tools_own_words_name_the_disk(tmp_path, error):
    with pytest.raises(DiskFullError, match="filled up"):
        fill(tmp_path, error)


def test_any_failure_on_a_full_disk_names_it_and_no_other_does(tmp_path, monkeypatch):
    with pytest.raises(InputError):
        fill(tmp_path, InputError("Cannot unpack it."))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=4096))
    with pytest.raises(DiskFullError, match="is full") as raised:
        fill(tmp_path, InputError("Cannot unpack it."))
    assert raised.value.detail == "Cannot unpack it."


def test_a_tree_is_removed_while_another_thread_deletes_in_it(tmp_path):
    for number in range(300):
        (tmp_path / "tree" / str(number) / "inner").mkdir(parents=True)
    other = threading.Thread(target=shutil.rmtree, args=(tmp_path / "tree", True))
    other.start()
    remove(tmp_path / "tree")
    other.join()
    assert not (tmp_path / "tree").exists()
