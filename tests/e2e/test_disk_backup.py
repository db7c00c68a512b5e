"""adstate backup and adstate restore."""

import os
import shutil
import stat

import pytest
from cache_setup import CALLERS, load, save
from edge_setup import ID5, OPTED_OUT, ec_cookie
from harness import adstate

TWO_STORES = {
    "callers": CALLERS,
    "stores": {"modules": {"type": "disk"}},
    "applications": {"moduledata": {"store": "modules", "callers": ["pbs"], "timeout_ms": 20000}},
}


def run(command, node, folder):
    return adstate(command, "--config", node.config_file, folder)


def refusal(result):
    assert result.returncode == 1, result.stdout
    return result.stderr


def test_a_restore_rolls_back_everything_but_withdrawals(start_edge, tmp_path):
    edge, backup = start_edge(**TWO_STORES), tmp_path / "backup"
    node = edge.node
    stays, leaves = edge.mint({ID5: "stays"}), edge.mint({ID5: "leaves"})
    old_tag = save(node.public, "key", "old").headers["ETag"]
    assert run("backup", node, backup).returncode == 0
    assert {stat.S_IMODE(store.stat().st_mode) for store in backup.iterdir()} == {0o700}

    new_tag = save(node.public, "key", "new").headers["ETag"]
    assert ec_cookie(edge.navigate(leaves, headers=OPTED_OUT)) == ""
    assert "in use by another adstate" in refusal(run("restore", node, backup))
    node.kill()
    restored = run("restore", node, backup)
    assert "store default: restored; withdrawals kept: 1." in restored.stdout, restored.stderr

    node.start()
    assert load(node.public, "key").json()["value"] == "old"
    assert save(node.public, "key", "newest").headers["ETag"] not in (old_tag, new_tag)
    assert edge.stored(stays) == {ID5: "stays"}
    assert edge.lookup(leaves)["tombstone"]
    assert "user" not in edge.bid_request(leaves).json()


def test_a_stopped_server_is_copied_to_a_new_machine(start_node, tmp_path):
    node, backup = start_node(TWO_STORES), tmp_path / "backup"
    assert save(node.public, "key", "value").status == 204
    node.stop()
    assert run("backup", node, f"{backup}/").returncode == 0
    assert "exists already" in refusal(run("backup", node, backup))
    shutil.rmtree(node.folder / "data")
    assert "there is no disk store" in refusal(run("backup", node, tmp_path / "second"))
    assert "no store to keep later withdrawals from" in run("restore", node, backup).stdout
    assert load(node.start().public, "key").json()["value"] == "value"


@pytest.mark.parametrize(
    ("file", "contents", "reason"),
    [("FORMAT", "2\n", "run a newer adstate"), ("CONTENTS", "", "is damaged")],
)
def test_a_bad_backup_of_one_store_changes_no_store(start_edge, tmp_path, file, contents, reason):
    node, backup = start_edge(**TWO_STORES).node, tmp_path / "backup"
    node.stop()
    assert run("backup", node, backup).returncode == 0
    (backup / "modules" / file).write_text(contents)
    assert reason in refusal(run("restore", node, backup))
    assert not list((node.folder / "data").glob("stores/*+*"))


def test_a_configuration_with_no_disk_store_is_not_an_empty_backup(tmp_path):
    assert "uses no disk store" in refusal(adstate("backup", "copy", cwd=tmp_path))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_root_does_not_restore_what_the_servers_user_could_not_open(start_node, tmp_path):
    node, backup = start_node(TWO_STORES), tmp_path / "backup"
    node.stop()
    assert run("backup", node, backup).returncode == 0
    os.chown(node.folder / "data/stores/modules", 1, 1)
    assert "run this as that user" in refusal(run("restore", node, backup))
