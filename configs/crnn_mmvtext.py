# CRNN (Shi et al., TPAMI 2017), with a dictionary of Chinese and English.
_base_ = ["_base_/recognition.py"]

model = dict(
    type="CRNN",
    backbone=dict(type="MiniVGG", leaky_relu=False, input_channels=1),
    decoder=dict(
        type="CRNNDecoder",
        in_channels=512,
        rnn_flag=True,
        dictionary=dict(
            type="MMVTextDictionary",
            dict_file="chinese_english",
            with_padding=True,
            with_unknown=True,
        ),
        # A label too long for the output must not make the loss infinite.
        module_loss=dict(type="CTCModuleLoss", zero_infinity=True),
        postprocessor=dict(type="CTCPostProcessor", ignore_chars=["padding", "unknown"]),
    ),
    data_preprocessor=dict(type="TextRecogDataPreprocessor", mean=[127], std=[127]),
)

meta_keys = ("img_path", "ori_shape", "img_shape", "valid_ratio")
train_pipeline = [
    dict(type="LoadImageFromFile", color_type="grayscale"),
    dict(type="LoadOCRAnnotations", with_text=True),
    dict(type="Resize", scale=(100, 32), keep_ratio=False),
    dict(type="PackTextRecogInputs", meta_keys=meta_keys),
]
test_pipeline = [
    dict(type="LoadImageFromFile", color_type="grayscale"),
    dict(type="RescaleToHeight", height=32, min_width=100, max_width=1600, width_divisor=4),
    dict(type="LoadOCRAnnotations", with_text=True),
    dict(type="PackTextRecogInputs", meta_keys=meta_keys),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))

# 125 epochs of 2,000 batches are the 250,000 iterations in which CRNN converged.
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=125, val_interval=1)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="Adadelta", lr=1.0, rho=0.9))
auto_scale_lr = dict(enable=True, base_batch_size=64)
