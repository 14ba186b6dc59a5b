# The small DB and CRNN together, as `make demo` tests them.
_base_ = ["dbnet_small_mmvtext.py"]

model = dict(
    _delete_=True,
    type="VideoTextSpotter",
    detector=_base_.model,
    recognizer="{{ fileDirname }}/crnn_small_mmvtext.py",
    track_head=dict(type="TextTrackHead"),
    detector_weights="work_dirs/dbnet_small_mmvtext",
    recognizer_weights="work_dirs/crnn_small_mmvtext",
)
default_hooks = dict(checkpoint=dict(save_best="paper/TID_F1"))
