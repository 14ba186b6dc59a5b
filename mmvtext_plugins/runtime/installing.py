"""The shell command that adds an extra to this installation."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from importlib.util import find_spec

from mmvtext_plugins import __version__
from mmvtext_plugins.runtime.shipped import is_checkout, shipped


def install_command(extra: str) -> str:
    """Return the command that installs ``extra``, such as ``spot``, into the running Python."""
    installer = [sys.executable, "-m", "pip", "install"]
    if find_spec("pip") is None:  # as in the environments that uv makes
        installer = ["uv", "pip", "install", "--python", sys.executable]
    # Only the OpenMMLab stack needs the pins. Elsewhere they would replace the user's packages.
    pins = ["-c", str(shipped("constraints.txt"))] if extra == "mm" else []
    if is_checkout():
        requirement = ["-e", f"{shipped('pyproject.toml').parent}[{extra}]"]
    else:  # the installed copy satisfies this, wherever it came from, so only the extra is fetched
        requirement = [f"mmvtext-plugins[{extra}]=={__version__}"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([*installer, *pins, *requirement])
