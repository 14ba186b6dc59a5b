# A detector that one CPU core trains in minutes on `mmvtext synth` data.
_base_ = ["detection.py"]

model = dict(
    backbone=dict(
        type="mmdet.ResNet", depth=18, stem_channels=16, base_channels=16, norm_eval=False
    )
)

train_pipeline = _base_.train_pipeline
train_pipeline[2] = dict(
    type="RandomWarp", size=(192, 128), scale_range=(0.8, 1.25), fit=(512, 288), max_angle=5
)
test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(type="Resize", scale=(512, 288), keep_ratio=True)

train_dataloader = dict(
    batch_size=8,
    sampler=dict(samples_per_epoch=1_800, run_length=8),
    dataset=dict(pipeline=train_pipeline),
)
val_dataloader = dict(dataset=dict(pipeline=test_pipeline, max_frames=10))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=3, val_interval=1)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="AdamW", lr=4e-3, weight_decay=0.01))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=60, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
auto_scale_lr = dict(enable=True, base_batch_size=8)
default_hooks = dict(logger=dict(interval=50))
