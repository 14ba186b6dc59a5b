"""What a user's own workflow sees of us."""

import sys

import modelindex
from support import CONFIGS, ROOT, run

from mmvtext_plugins import copy_configs

STOCK_RUN = """
import hashlib, sys
if sys.argv[1] == "plugin":
    import mmvtext_plugins.mm
else:  # the stack does not import here without these two repairs
    import types
    package = sys.modules["mmvtext_plugins.mm"] = types.ModuleType("mmvtext_plugins.mm")
    package.__path__ = [sys.argv[2]]
    from mmvtext_plugins.mm import compat
    compat.supply_mmcv_ops(), compat.restore_numpy_names()
import torch
from mmengine.hub import get_config
from mmengine.registry import init_default_scope
from mmocr.registry import MODELS
init_default_scope("mmocr")
for name, shape in [("textdet/dbnet/dbnet_resnet18_fpnc_1200e_icdar2015.py", (1, 3, 64, 64)),
                    ("textrecog/crnn/crnn_mini-vgg_5e_mj.py", (1, 1, 32, 100))]:
    torch.manual_seed(0)
    model = MODELS.build(get_config(f"mmocr::{name}").model).eval()
    output = model(torch.rand(shape)).detach().numpy()
    print("output", type(model), hashlib.sha256(output.tobytes()).hexdigest())
"""


def test_importing_us_changes_no_stock_models_output():
    with_us, without = (
        [line for line in printed.stdout.splitlines() if line.startswith("output")]
        for printed in (
            run(sys.executable, "-c", STOCK_RUN, how, ROOT / "mmvtext_plugins" / "mm")
            for how in ("plugin", "stock")
        )
    )
    assert with_us == without and len(with_us) == 2


def test_the_model_index_lists_every_full_size_config():
    listed = {
        ROOT / model.config for model in modelindex.load(str(ROOT / "model-index.yml")).models
    }
    assert listed == {path for path in CONFIGS.glob("*_mmvtext.py") if "small" not in path.name}


def test_copied_configs_stand_alone_and_an_edit_is_never_lost(cli, tmp_path):
    from mmengine import Config

    cli("configs", "--out", tmp_path)
    assert len(copy_configs(tmp_path)) == len(list(CONFIGS.rglob("*.py")))
    recognizer = Config.fromfile(tmp_path / "east_rare_mmvtext.py").model.recognizer
    assert recognizer == str(tmp_path / "rare_mmvtext.py")
    (tmp_path / "rare_mmvtext.py").write_text("# mine\n")
    assert "rare_mmvtext.py: differs" in cli("configs", "--out", tmp_path, fails=True)
    assert (tmp_path / "rare_mmvtext.py").read_text() == "# mine\n"
