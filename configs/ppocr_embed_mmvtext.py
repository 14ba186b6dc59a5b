# Learnt association: PP-OCR's pair stays frozen, and a small head learns an embedding for each box
# from clips. The tracking head takes it as a third cue, beside place and text.
_base_ = ["ppocr_mmvtext.py"]

model = dict(detector=dict(type="PPOCREmbeddingDetector"))

# Each frame of a clip gets its own crop, scale and colour, so the head cannot rely on those.
train_pipeline = _base_.train_pipeline
train_pipeline[2].update(size=(512, 352), scale_range=(0.8, 1.5), max_angle=6)
train_dataloader = dict(
    batch_size=4,
    collate_fn=dict(type="clip_collate"),
    sampler=dict(samples_per_epoch=400, run_length=1),
    dataset=dict(
        type="MMVTextClipDataset",
        clip_length=4,
        clip_stride=5,
        same_augmentation=False,
        pipeline=train_pipeline,
    ),
)

train_cfg = dict(max_epochs=3, val_interval=3)
optim_wrapper = dict(
    _delete_=True, type="OptimWrapper", optimizer=dict(type="AdamW", lr=3e-3, weight_decay=0.05)
)
default_hooks = dict(logger=dict(interval=20))
