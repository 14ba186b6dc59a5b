# A recogniser that one CPU core trains in minutes. It knows only the characters of `mmvtext synth`.
_base_ = ["recognition.py"]

model = dict(decoder=dict(dictionary=dict(dict_file="synth")))

test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(
    type="RescaleToHeight", height=32, min_width=32, max_width=256, width_divisor=16
)

train_dataloader = dict(
    batch_size=32,
    sampler=dict(samples_per_epoch=16_000, run_length=1),
    batch_sampler=dict(type="WidthBatchSampler"),
    dataset=dict(pipeline=test_pipeline, jitter=0.12, in_memory=True),
)
val_dataloader = dict(dataset=dict(pipeline=test_pipeline, max_frames=10))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))

train_cfg = dict(max_epochs=5)
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="AdamW", lr=4e-3, weight_decay=0.05),
    clip_grad=dict(max_norm=5),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=200, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
auto_scale_lr = dict(enable=True, base_batch_size=32)
