# The recommended pair, small.
_base_ = ["captiondb_small_mmvtext.py"]

model = dict(
    _delete_=True,
    type="VideoTextSpotter",
    detector=_base_.model,
    recognizer="{{ fileDirname }}/widecrnn_small_mmvtext.py",
    track_head=dict(type="TextTrackHead"),
    detector_weights="work_dirs/captiondb_small_mmvtext",
    recognizer_weights="work_dirs/widecrnn_small_mmvtext",
)
default_hooks = dict(checkpoint=dict(save_best="paper/TID_F1"))
