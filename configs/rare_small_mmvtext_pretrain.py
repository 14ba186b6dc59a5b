# The first stage of rare_small_mmvtext.py: rendered lines, and those at $MMVTEXT_LINES.
_base_ = ["rare_small_mmvtext.py"]

lines = dict(_delete_=True, type="PretrainingLines", dict_file="synth")
train_dataloader = dict(
    sampler=dict(run_length=1),
    dataset=dict(lines, pipeline=_base_.train_dataloader.dataset.pipeline),
)
val_dataloader = dict(
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    dataset=dict(lines, pipeline=_base_.test_pipeline, rendered=200, test_mode=True),
)
# Characters of every width take longer to learn than those of lines in their own shape.
train_cfg = dict(max_epochs=6)
