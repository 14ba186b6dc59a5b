# CRNN, trained on each track equally often, however long it shows.
_base_ = ["crnn_mmvtext.py"]

train_dataloader = dict(sampler=dict(type="TrackSampler"))
