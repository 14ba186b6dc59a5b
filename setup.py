"""The metadata is in pyproject.toml. This adds the .mim folder, where mim looks in a package."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithMimFolder(build_py):
    def run(self):
        super().run()
        for folder in ("configs", "tools"):
            target = Path(self.build_lib, "mmvtext_plugins", ".mim", folder)
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(folder, target, ignore=shutil.ignore_patterns("__pycache__"))
        for file in ("model-index.yml", "constraints.txt"):
            shutil.copy(file, target.with_name(file))


setup(cmdclass={"build_py": BuildWithMimFolder})
