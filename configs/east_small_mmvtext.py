# An EAST that one CPU core trains in minutes on `mmvtext synth` data.
_base_ = ["_base_/small_detection.py"]

model = dict(
    neck=dict(type="EASTMerge", in_channels=[16, 32, 64, 128], channels=[64, 32, 16]),
    det_head=dict(
        type="EASTHead",
        in_channels=16,
        module_loss=dict(type="EASTMapLoss"),
        postprocessor=dict(type="EASTPostprocessor"),
    ),
)

# A pixel can only learn how far its line's ends are if the crop shows them.
train_pipeline = _base_.train_pipeline
train_pipeline[2]["size"] = (256, 96)
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
