# A DB that one CPU core trains in minutes on `mmvtext synth` data.
_base_ = ["dbnet_mmvtext.py"]

model = dict(
    backbone=dict(stem_channels=16, base_channels=16, zero_init_residual=True),
    neck=dict(in_channels=[16, 32, 64, 128], lateral_channels=32, out_channels=8),
    det_head=dict(
        in_channels=32,
        # DB's own 0.4 and 1.5 give a long line back at under half its height.
        module_loss=dict(shrink_ratio=0.7),
        postprocessor=dict(unclip_ratio=0.6, min_text_score=0.6),
    ),
)

train_pipeline = _base_.train_pipeline
train_pipeline[2] = dict(
    type="RandomWarp", size=(192, 128), scale_range=(0.8, 1.25), fit=(512, 288), max_angle=5
)
test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(type="Resize", scale=(512, 288), keep_ratio=True)

train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(samples_per_epoch=1_800, run_length=1),
    dataset=dict(pipeline=train_pipeline),
)
val_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline, max_frames=10))
test_dataloader = dict(num_workers=0, dataset=dict(pipeline=test_pipeline))

train_cfg = dict(max_epochs=3)
optim_wrapper = dict(optimizer=dict(_delete_=True, type="AdamW", lr=4e-3, weight_decay=0.01))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=60, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=1e-5, by_epoch=False),
]
auto_scale_lr = dict(base_batch_size=8)
default_hooks = dict(logger=dict(interval=50))
