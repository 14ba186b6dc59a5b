# CRNN, trained only on boxes that were drawn, and on each track equally often.
_base_ = ["crnn_mmvtext.py"]

train_dataloader = dict(sampler=dict(type="TrackSampler", keyframes=True))
