# The first stage of widecrnn_mmvtext.py: rendered lines, and those at $MMVTEXT_LINES.
_base_ = ["widecrnn_mmvtext.py"]

lines = dict(_delete_=True, type="PretrainingLines", dict_file="chinese_english")
train_dataloader = dict(
    sampler=dict(_delete_=True, type="FrameSampler", samples_per_epoch=128_000, run_length=1),
    dataset=dict(lines, pipeline=_base_.train_dataloader.dataset.pipeline),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    dataset=dict(lines, pipeline=_base_.test_pipeline, rendered=2_000, test_mode=True),
)
