"""What is pushed to a phone, and what stays there."""

import hashlib
import json
import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

from edward.progress import SILENT
from edward_bench.devices.android.adb import Link
from edward_bench.devices.android.workspace import Workspace


def rewrite(bundle, name, content):
    (bundle / name).write_bytes(content)
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["files"][name] = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def pushed_by_a_run(scripted):
    scripted.phone.pushed.clear()
    assert scripted.bench().status == 0
    return set(scripted.phone.pushed)


def test_only_what_changed_is_pushed(scripted):
    assert pushed_by_a_run(scripted) > {"edward-run", "weights.bin", "manifest.json"}
    assert pushed_by_a_run(scripted) == set()
    rewrite(scripted.bundle, "README.md", b"New words.")
    assert pushed_by_a_run(scripted) == {"README.md", "manifest.json"}
    [cut_short] = scripted.phone.root.rglob("weights.bin")
    cut_short.write_bytes(b"")
    assert pushed_by_a_run(scripted) == {"weights.bin"}


def test_only_the_last_runs_copies_stay_until_they_are_cleaned(scripted, edward):
    bystander = scripted.phone.path("/data/local/tmp/copy-of-mine")
    bystander.touch()
    scripted.bench()
    first = scripted.on_phone()
    scripted.bench(bundles=[shutil.copytree(scripted.bundle, scripted.folder / "second")])
    second = scripted.on_phone()
    assert (len(first), len(second), len({*first, *second})) == (2, 2, 3)
    assert edward("devices", "--clean").status == 0
    assert list(bystander.parent.iterdir()) == [bystander]


def test_an_older_copy_makes_room(scripted):
    scripted.bench()
    # Room for the runner and one bundle.
    scripted.phone.program(
        "df",
        """set -- $(find $2 -name weights.bin)
        print "Filesystem\\n/dev/dm-5 0 0 $(( $# ? 0 : 999999 )) 0% /data" """,
    )
    second = shutil.copytree(scripted.bundle, scripted.folder / "second")
    assert scripted.bench(bundles=[second]).status == 0


def test_any_file_name_reaches_the_phones_shell_as_text(plug_in, tmp_path):
    phone = plug_in()
    workspace, file = Workspace(Link(phone.serial), SILENT), tmp_path / 'it\'s a "file"'
    file.write_text("content")
    pieces = st.sampled_from(
        ["a", " ", "'", '"', "$(mkdir x)", "`", "*", ";", "-f", "é", ",", "\\"]
    )

    @settings(max_examples=12)
    @given(st.lists(pieces, min_size=1, max_size=6).map("".join))
    def check(name):
        folder = phone.path(workspace.mirror("same", {name: file}))
        assert [entry.name for entry in folder.iterdir()] == [name]
        phone.pushed.clear()
        workspace.mirror("same", {name: file})
        assert not phone.pushed

    check()
