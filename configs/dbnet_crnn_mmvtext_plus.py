# The two plus configs together, with our full tracker.
_base_ = ["dbnet_mmvtext_plus.py"]

model = dict(
    _delete_=True,
    type="VideoTextSpotter",
    detector=_base_.model,
    recognizer="{{ fileDirname }}/crnn_mmvtext_plus.py",
    track_head=dict(type="TextTrackHead"),
    detector_weights="work_dirs/dbnet_mmvtext_plus",
    recognizer_weights="work_dirs/crnn_mmvtext_plus",
)
default_hooks = dict(checkpoint=dict(save_best="paper/TID_F1"))
