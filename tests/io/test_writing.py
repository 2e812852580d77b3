"""Outputs that cannot be written."""

import stat
from pathlib import Path

import pytest

from sknbdiag._cli import main
from sknbdiag._utils._files import write_atomically


def test_a_read_only_file_on_windows_leaves_no_draft(tmp_path, monkeypatch):
    def as_on_windows(method):
        def refuse_read_only(*paths, **options):
            if paths[-1].exists() and not paths[-1].stat().st_mode & stat.S_IWRITE:
                raise PermissionError("Access is denied")
            return method(*paths, **options)

        return refuse_read_only

    (file := tmp_path / "model.json").write_bytes(b"old")
    file.chmod(stat.S_IREAD)
    for name in "replace", "unlink":
        monkeypatch.setattr(Path, name, as_on_windows(getattr(Path, name)))
    with pytest.raises(PermissionError):
        write_atomically(file, b"new")
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], b"old")


@pytest.mark.parametrize("flag", ["--html", "--json", "--save"])
@pytest.mark.parametrize(
    "name", ["x" * 300, "x" * 300 + "/a", "new/", "", "no/a", "a\0"]
)
def test_one_line_before_the_work_starts(tmp_path, monkeypatch, capsys, flag, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        main(["--demo", "--html", "fine.html", flag, name])
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])
    assert flag in err
