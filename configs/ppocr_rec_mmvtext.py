# Fine-tunes PP-OCR's pretrained recogniser: that of $MMVTEXT_MODELS, else the makers' small one.
_base_ = ["_base_/recognition.py"]

model = dict(_delete_=True, type="PPOCRRecognizer")

load = dict(type="LoadImageFromFile")
label_and_pack = _base_.test_pipeline[2:]
train_pipeline = [
    load,
    dict(type="RandomColor", brightness=0.3, saturation=0.7),
    dict(type="RandomLineDamage"),
    dict(type="PPOCRResizeLine", width_step=16),
    *label_and_pack,
]
test_pipeline = [load, dict(type="PPOCRResizeLine"), *label_and_pack]

train_dataloader = dict(
    batch_size=16,
    sampler=dict(type="TrackSampler", samples_per_epoch=1_600, keyframes=True),
    batch_sampler=dict(type="WidthBatchSampler"),
    dataset=dict(pipeline=train_pipeline, jitter=0.12),
)
val_dataloader = dict(dataset=dict(pipeline=test_pipeline, max_frames=25))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))

train_cfg = dict(max_epochs=6, val_interval=2)
# Ten times this rate, which suits the detector, makes the recogniser read worse.
optim_wrapper = dict(
    _delete_=True,
    type="OptimWrapper",
    constructor="RelativeRateConstructor",
    optimizer=dict(type="AdamW", lr=3e-5, betas=(0.9, 0.99), weight_decay=0, foreach=True),
    clip_grad=dict(max_norm=1),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.03, end=30, by_epoch=False),
    dict(type="LinearLR", start_factor=1, end_factor=0.01, by_epoch=False),
]
default_hooks = dict(logger=dict(interval=50))
