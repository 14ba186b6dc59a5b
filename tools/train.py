"""MMOCR's own train script with our plugin loaded. It takes the options of `mim train mmocr`."""

from mmvtext_plugins.mm.scripts import run_mmocr_script

if __name__ == "__main__":
    run_mmocr_script("train")
