# DB (Liao et al., AAAI 2020) on ResNet-18, trained from scratch as in the MMVText paper.
_base_ = ["_base_/detection.py"]

model = dict(
    type="DBNet",
    backbone=dict(
        type="mmdet.ResNet",
        depth=18,
        out_indices=(0, 1, 2, 3),
        norm_cfg=dict(type="BN", requires_grad=True),
        norm_eval=False,
    ),
    neck=dict(type="FPNC", in_channels=[64, 128, 256, 512], lateral_channels=256),
    det_head=dict(
        type="DBHead",
        in_channels=256,
        module_loss=dict(type="DBModuleLoss"),
        postprocessor=dict(type="DBPostprocessor", text_repr_type="quad"),
    ),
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
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))

# 100 epochs of 12,000 frames are as many samples as DB's 1,200 epochs of ICDAR 2015.
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=1)
optim_wrapper = dict(
    type="OptimWrapper", optimizer=dict(type="SGD", lr=0.007, momentum=0.9, weight_decay=1e-4)
)
param_scheduler = [dict(type="PolyLR", power=0.9, eta_min=1e-7, by_epoch=False)]
auto_scale_lr = dict(enable=True, base_batch_size=16)
