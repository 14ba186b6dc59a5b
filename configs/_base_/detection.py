# What the detectors share: frames of the dataset at $MMVTEXT_DATA, and how they are scored.
_base_ = ["runtime.py"]

model = dict(
    type="MapDetector",
    data_preprocessor=dict(
        type="TextDetDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
)

train_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadOCRAnnotations", with_polygon=True, with_bbox=True, with_label=True),
    dict(type="RandomWarp", size=(640, 640), scale_range=(0.5, 3.0), max_angle=10, flip_prob=0.5),
    dict(type="RandomColor"),
    dict(type="PackTextDetInputs", meta_keys=("img_path", "ori_shape", "img_shape")),
]
test_pipeline = [
    dict(type="LoadImageFromFile"),
    dict(type="Resize", scale=(1333, 736), keep_ratio=True),
    dict(type="LoadOCRAnnotations", with_polygon=True, with_bbox=True, with_label=True),
    dict(
        type="PackTextDetInputs", meta_keys=("img_path", "ori_shape", "img_shape", "scale_factor")
    ),
]

train_dataloader = dict(
    batch_size=16,
    num_workers="auto",
    persistent_workers=False,
    sampler=dict(type="FrameSampler", samples_per_epoch=12_000),
    dataset=dict(type="MMVTextDataset", split="train", pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size="auto",
    num_workers="auto",
    sampler=dict(type="VideoSampler"),
    dataset=dict(
        type="MMVTextDataset", split="val", max_frames=200, test_mode=True, pipeline=test_pipeline
    ),
)
test_dataloader = dict(
    batch_size="auto",
    num_workers="auto",
    sampler=dict(type="VideoSampler"),
    dataset=dict(type="MMVTextDataset", split="test", test_mode=True, pipeline=test_pipeline),
)

# Published BOVText results use the bovtext protocol.
val_evaluator = dict(type="VideoTextMetric", protocols=["paper", "bovtext"])
test_evaluator = dict(type="VideoTextMetric", protocols=["paper", "bovtext"])

default_hooks = dict(checkpoint=dict(save_best="paper/IDF1"), logger=dict(interval=5))
