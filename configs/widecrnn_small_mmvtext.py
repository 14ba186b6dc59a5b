# The recommended recogniser, small.
_base_ = ["crnn_small_mmvtext.py"]

test_pipeline = _base_.test_pipeline
test_pipeline[1]["max_width"] = 2048
train_pipeline = [test_pipeline[0], dict(type="RandomColumn"), *test_pipeline[1:]]

train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
