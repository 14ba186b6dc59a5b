"""Installing as users do. These download packages."""

import json
import shutil
import subprocess

import pytest
from support import CONFIGS, ROOT, run

pytestmark = pytest.mark.slow

OLD_STACK = (
    "torch==2.0.1 torchvision==0.15.2 numpy<1.25 mmengine==0.8.4 mmcv-lite==2.0.1 mmdet==3.1.0 "
    "mmocr==1.0.1 openmim==0.3.7 yapf==0.40.1"
)


def environment(folder, version):
    """A new environment of that Python, found on PATH, through pyenv, or got with micromamba."""
    candidates = [f"python{version}"]
    if shutil.which("pyenv"):
        prefix = run("pyenv", "prefix", version, check=False).stdout.strip()
        candidates.append(f"{prefix}/bin/python")
    for python in filter(shutil.which, candidates):
        if run(python, "-m", "venv", folder, check=False).returncode == 0:
            break
    else:
        if not shutil.which("micromamba"):
            pytest.skip(f"needs Python {version}, or micromamba to get it")
        run(
            "micromamba",
            "create",
            "-y",
            "-p",
            folder,
            "-c",
            "conda-forge",
            f"python={version}",
            "pip",
        )
    return folder / "bin"


def install(bin_folder, *arguments):
    run(bin_folder / "python", "-m", "pip", "install", "--quiet", *arguments)


def installed(bin_folder):
    return set(
        subprocess.check_output(
            [bin_folder / "python", "-m", "pip", "freeze"], text=True
        ).splitlines()
    )


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout") / "source"
    return shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".*", "work_dirs", "data", "*.egg-info")
    )


def test_an_old_openmmlab_environment(tmp_path, dataset, checkout):
    old = environment(tmp_path / "env", "3.8")
    install(old, *OLD_STACK.split())
    before = installed(old)
    install(old, checkout)
    assert before <= installed(old)

    def mim(command, config, *options):
        return run(
            old / "mim",
            command,
            "mmocr",
            CONFIGS / config,
            *options,
            cwd=tmp_path,
            env={"MMVTEXT_DATA": dataset},
        ).stdout

    for model in ("dbnet", "crnn"):
        mim("train", f"{model}_small_mmvtext.py", "--cfg-options", "train_cfg.max_epochs=2")
    checkpoint = "work_dirs/dbnet_small_mmvtext/epoch_2.pth"
    assert "paper/TID_F1" in mim("test", "dbnet_crnn_small_mmvtext.py", "--checkpoint", checkpoint)
    run(old / "mmvtext", "track", dataset / "Test", "--out", tmp_path / "tracks")
    printed = run(old / "mmvtext", "eval", dataset, tmp_path / "tracks", "--all").stdout
    assert printed == run("mmvtext", "eval", dataset, tmp_path / "tracks", "--all").stdout


@pytest.mark.parametrize("version", ["3.10", "3.12"])
def test_other_pythons_run_the_demo_from_an_installed_package(tmp_path, checkout, version):
    other = environment(tmp_path / "env", version)
    install(other, checkout)
    assert not any(line.startswith("torch") for line in installed(other))
    missing = run(other / "mmvtext", "synth", "--out", tmp_path / "data", check=False)
    assert missing.returncode == 1 and '".[synth]"' in missing.stdout
    install(other, "-c", ROOT / "constraints.txt", f"{checkout}[mm,synth]")
    assert "TID_F1" in run(other / "mmvtext", "demo", "--quick", cwd=tmp_path).stdout


def test_the_full_demo_learns(tmp_path):
    run("mmvtext", "demo", "--out", tmp_path)
    assert json.loads((tmp_path / "scores.json").read_text())["overall"]["TID_F1"] >= 0.5


@pytest.mark.parametrize("model", ["dbnet", "crnn"])
def test_a_full_size_config_trains_and_tests(tmp_path, model):
    run("mmvtext", "synth", "--out", tmp_path / "data" / "mmvtext", "--videos", 4, "--frames", 40)
    config = CONFIGS / f"{model}_mmvtext.py"
    run("mim", "train", "mmocr", config, "--cfg-options", "train_cfg.max_epochs=1", cwd=tmp_path)
    checkpoint = f"work_dirs/{model}_mmvtext/epoch_1.pth"
    assert (
        "paper/"
        in run("mim", "test", "mmocr", config, "--checkpoint", checkpoint, cwd=tmp_path).stdout
    )
