# Fine-tunes PP-OCR's pretrained detector: that of $MMVTEXT_MODELS, else the makers' small one.
_base_ = ["_base_/detection.py"]

model = dict(_delete_=True, type="PPOCRDetector")

# Small crops around text teach most in a CPU's time. Mirrored text would teach nothing of use.
train_pipeline = _base_.train_pipeline
train_pipeline[2] = dict(
    type="RandomWarp",
    size=(320, 320),
    fit=(1280, 736),
    enlarge_to_fit=False,
    scale_range=(0.7, 2.0),
    flip_prob=0,
    text_prob=0.9,
)
test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(type="PPOCRResize")

train_dataloader = dict(
    batch_size=4,
    sampler=dict(samples_per_epoch=1_000, run_length=4),
    dataset=dict(pipeline=train_pipeline, with_category=True),
)
val_dataloader = dict(dataset=dict(pipeline=test_pipeline, max_frames=25))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
val_evaluator = dict(track_head=dict(type="TextTrackHead"))
test_evaluator = dict(track_head=dict(type="TextTrackHead"))

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=8, val_interval=2)
optim_wrapper = dict(
    type="OptimWrapper",
    constructor="RelativeRateConstructor",
    optimizer=dict(type="AdamW", lr=3e-4, betas=(0.9, 0.99), weight_decay=0, foreach=True),
    clip_grad=dict(max_norm=1),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.03, end=30, by_epoch=False),
    dict(type="LinearLR", start_factor=1, end_factor=0.01, by_epoch=False),
]
default_hooks = dict(checkpoint=dict(save_best="paper/DET_F"), logger=dict(interval=50))
