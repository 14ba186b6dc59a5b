# DB, trained on no two near copies of one labelled frame, and tracked by our full tracker.
_base_ = ["dbnet_mmvtext.py"]

train_dataloader = dict(sampler=dict(type="KeyframeSampler", mode="keyframes"))
val_evaluator = dict(track_head=dict(type="TextTrackHead"))
test_evaluator = dict(track_head=dict(type="TextTrackHead"))
