# GRCNN (Wang and Hu, NIPS 2017) with five steps, and a dictionary of Chinese and English.
_base_ = ["_base_/recognition.py"]

model = dict(
    backbone=dict(type="GRCNN"),
    encoder=dict(type="StackedLSTMEncoder", in_channels=512, hidden=512),
    decoder=dict(
        type="EncodedCTCDecoder",
        in_channels=1024,
        module_loss=dict(type="LineCTCLoss"),
        postprocessor=dict(type="CTCPostProcessor"),
    ),
)

# 450 epochs of 667 batches are GRCNN's 300,000 iterations.
train_dataloader = dict(batch_size=192)
train_cfg = dict(max_epochs=450)
auto_scale_lr = dict(base_batch_size=192)
