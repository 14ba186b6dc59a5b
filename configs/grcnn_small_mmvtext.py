# A GRCNN that one CPU core trains in minutes on `mmvtext synth` data.
_base_ = ["crnn_small_mmvtext.py"]

model = dict(backbone=dict(type="GRCNN", channels=(16, 16, 32, 64, 128), steps=1, stem_stride=2))
