# CRNN (Shi et al., TPAMI 2017), with a dictionary of Chinese and English.
_base_ = ["_base_/recognition.py"]

model = dict(
    type="CRNN",
    backbone=dict(type="MiniVGG", leaky_relu=False, input_channels=1),
    decoder=dict(
        type="CRNNDecoder",
        in_channels=512,
        rnn_flag=True,
        module_loss=dict(type="LineCTCLoss"),
        postprocessor=dict(type="CTCPostProcessor"),
    ),
)

# CRNN trains on lines of 100 x 32, and reads longer ones in their own shape.
test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(
    type="RescaleToHeight", height=32, min_width=100, max_width=1600, width_divisor=4
)
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
