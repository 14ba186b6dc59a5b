# The recommended detector, small.
_base_ = ["dbnet_small_mmvtext.py"]

model = dict(
    det_head=dict(type="CaptionDBHead", postprocessor=dict(shrink_ratio=0.7, mask_thr=0.7))
)
train_dataloader = dict(dataset=dict(with_category=True))
val_evaluator = dict(track_head=dict(type="TextTrackHead"))
test_evaluator = dict(track_head=dict(type="TextTrackHead"))
