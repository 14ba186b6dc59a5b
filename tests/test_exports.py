import subprocess
import sys

import pytest

import mmvtext_plugins


@pytest.mark.parametrize("name", mmvtext_plugins.__all__)
def test_each_public_name_leads_to_its_documented_object(name):
    exported = getattr(mmvtext_plugins, name)
    assert exported.__name__ == name and exported.__doc__ and name in dir(mmvtext_plugins)


def test_importing_the_package_imports_none_of_its_modules():
    code = "import sys, mmvtext_plugins; print([m for m in sys.modules if 'mmvtext_plugins.' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
