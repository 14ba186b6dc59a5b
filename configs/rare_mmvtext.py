# RARE (Shi et al., CVPR 2016), with a dictionary of Chinese and English.
_base_ = ["_base_/recognition.py"]

model = dict(
    preprocessor=dict(type="RARERectifier"),
    backbone=dict(type="MiniVGG", leaky_relu=False, input_channels=1),
    encoder=dict(type="StackedLSTMEncoder", in_channels=512, hidden=256),
    decoder=dict(
        type="RAREDecoder",
        max_seq_len=50,
        dictionary=dict(with_start=True, with_end=True, same_start_end=True),
        module_loss=dict(type="LineAttentionLoss"),
        postprocessor=dict(type="AttentionPostprocessor"),
    ),
)
