# A CRNN that one CPU core trains in minutes on `mmvtext synth` data.
_base_ = ["_base_/small_recognition.py"]

model = dict(
    backbone=dict(type="SlimVGG"),
    encoder=dict(type="ResidualLSTMEncoder", channels=128),
    decoder=dict(
        type="EncodedCTCDecoder",
        in_channels=128,
        module_loss=dict(type="LineCTCLoss"),
        postprocessor=dict(type="CTCPostProcessor"),
    ),
)
