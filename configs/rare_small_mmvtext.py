# A RARE that one CPU core trains in minutes on `mmvtext synth` data.
_base_ = ["_base_/small_recognition.py"]

model = dict(
    preprocessor=dict(
        type="RARERectifier", size=(32, 128), channels=(8, 16, 16), hidden=32, pooling=4
    ),
    backbone=dict(type="SlimVGG"),
    encoder=dict(type="ResidualLSTMEncoder", channels=128),
    decoder=dict(
        type="RAREDecoder",
        in_channels=128,
        hidden=64,
        weight_alignment=1.0,
        dictionary=dict(with_start=True, with_end=True, same_start_end=True),
        module_loss=dict(type="LineAttentionLoss"),
        postprocessor=dict(type="AttentionPostprocessor"),
    ),
)

test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(type="Resize", scale=(128, 32), keep_ratio=False)
# Lines are stretched, so a batch of lines of one shape would show characters at only one scale.
train_dataloader = dict(batch_sampler=None, dataset=dict(pipeline=test_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))

# At the common rate the rectifier would throw the line out of view before anything is read.
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(preprocessor=dict(lr_mult=0.02))))
