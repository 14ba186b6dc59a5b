# The recommended pair, with our full tracker.
_base_ = ["captiondb_mmvtext.py"]

model = dict(
    _delete_=True,
    type="VideoTextSpotter",
    detector=_base_.model,
    recognizer="{{ fileDirname }}/widecrnn_mmvtext.py",
    track_head=dict(type="TextTrackHead"),
    detector_weights="work_dirs/captiondb_mmvtext",
    recognizer_weights="work_dirs/widecrnn_mmvtext",
)
default_hooks = dict(checkpoint=dict(save_best="paper/TID_F1"))
