import os
import shlex
import sys

import pytest
from support import ROOT, run

from mmvtext_plugins import InputError, __version__
from mmvtext_plugins.runtime import shipped as shipping
from mmvtext_plugins.runtime.extras import needs_extra


def advice(extra):
    with pytest.raises(InputError, match="'not_installed'") as raised, needs_extra(extra):
        import not_installed  # noqa: F401
    words = shlex.split(str(raised.value).partition("Run: ")[2])
    assert sys.executable in words
    return words[max(words.index("install"), words.index(sys.executable)) + 1 :]


def test_a_checkout_is_named_by_its_folder_and_an_installed_copy_by_version(tmp_path, monkeypatch):
    assert advice("spot") == ["-e", f"{ROOT}[spot]"]
    (tmp_path / ".mim").mkdir()
    monkeypatch.setattr(shipping, "_PACKAGE", tmp_path)
    assert advice("spot") == [f"mmvtext-plugins[spot]=={__version__}"]


def test_only_the_openmmlab_stack_is_pinned(tmp_path, monkeypatch):
    assert advice("mm")[:2] == ["-c", str(ROOT / "constraints.txt")] and "-c" not in advice("ray")
    (tmp_path / ".mim").mkdir()
    (tmp_path / ".mim" / "constraints.txt").touch()
    monkeypatch.setattr(shipping, "_PACKAGE", tmp_path)
    assert advice("mm")[1] == str(tmp_path / ".mim" / "constraints.txt")


def test_a_server_with_no_libgl_is_told_what_to_install(tmp_path, model_folder):
    complaint = "libGL.so.1: cannot open shared object file: No such file or directory"
    (tmp_path / "cv2.py").write_text(f"raise ImportError({complaint!r})")
    path = {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    command = "mmvtext", "spot", "a.mp4", "--out", tmp_path, "--models", model_folder
    done = run(*command, env=path, check=False)
    assert done.returncode == 1 and len(done.stdout.splitlines()) == 1
    assert "libGL.so.1" in done.stdout and "opencv-python-headless" in done.stdout


def test_another_failed_import_is_not_blamed_on_opencv():
    with pytest.raises(ImportError, match="no_such_name"), needs_extra("spot"):
        from json import no_such_name  # noqa: F401
