"""MMOCR's own test script with our plugin loaded. It takes the options of `mim test mmocr`."""

from mmvtext_plugins.mm.scripts import run_mmocr_script

if __name__ == "__main__":
    run_mmocr_script("test")
