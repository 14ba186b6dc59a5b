# The recommended recogniser: CRNN on lines in their own shape, however long, and on vertical ones.
_base_ = ["crnn_mmvtext_plus.py"]

test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(
    type="RescaleToHeight", height=32, min_width=32, max_width=2048, width_divisor=16
)
train_pipeline = [test_pipeline[0], dict(type="RandomColumn"), *test_pipeline[1:]]

train_dataloader = dict(
    batch_sampler=dict(type="WidthBatchSampler"),
    dataset=dict(pipeline=train_pipeline, jitter=0.12),
)
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
