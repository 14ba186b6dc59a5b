# What the recognisers share: grey lines of 100 x 32 from the dataset at $MMVTEXT_DATA.
_base_ = ["runtime.py"]

model = dict(
    type="EncoderDecoderRecognizer",
    decoder=dict(
        dictionary=dict(
            type="MMVTextDictionary",
            dict_file="chinese_english",
            with_padding=True,
            with_unknown=True,
        ),
        postprocessor=dict(ignore_chars=["padding", "unknown"]),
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
    dict(type="Resize", scale=(100, 32), keep_ratio=False),
    dict(type="LoadOCRAnnotations", with_text=True),
    dict(type="PackTextRecogInputs", meta_keys=meta_keys),
]

train_dataloader = dict(
    batch_size=64,
    num_workers="auto",
    persistent_workers=False,
    sampler=dict(type="FrameSampler", samples_per_epoch=128_000),
    dataset=dict(type="MMVTextRecogDataset", split="train", pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size=256,
    num_workers="auto",
    sampler=dict(type="VideoSampler"),
    dataset=dict(
        type="MMVTextRecogDataset",
        split="val",
        max_frames=200,
        test_mode=True,
        pipeline=test_pipeline,
    ),
)
test_dataloader = dict(
    batch_size=256,
    num_workers="auto",
    sampler=dict(type="VideoSampler"),
    dataset=dict(type="MMVTextRecogDataset", split="test", test_mode=True, pipeline=test_pipeline),
)

# These loops split a batch by shape, since padding would make a reading depend on its neighbours.
val_cfg = dict(type="LineValLoop")
test_cfg = dict(type="LineTestLoop")
val_evaluator = dict(type="LineRecognitionMetric")
test_evaluator = dict(type="LineRecognitionMetric")

# 125 epochs of 2,000 batches are the 250,000 iterations in which CRNN converged.
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=125, val_interval=1)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="Adadelta", lr=1.0, rho=0.9))
# Adadelta finds its own step size, so its rate stays 1 with any batch.
auto_scale_lr = dict(enable=False, base_batch_size=64)

default_hooks = dict(
    checkpoint=dict(save_best="paper/REC_ACC_ALL"),
    logger=dict(interval=100),
)
