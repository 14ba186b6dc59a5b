# DB, RARE and the paper's tracker: a row of the MMVText paper's Table 4.
_base_ = ["dbnet_mmvtext.py"]

model = dict(
    _delete_=True,
    type="VideoTextSpotter",
    detector=_base_.model,
    recognizer="{{ fileDirname }}/rare_mmvtext.py",
    track_head=dict(type="TextTrackHead", preset="paper"),
    detector_weights="work_dirs/dbnet_mmvtext",
    recognizer_weights="work_dirs/rare_mmvtext",
)
default_hooks = dict(checkpoint=dict(save_best="paper/TID_F1"))
