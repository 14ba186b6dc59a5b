# DB (Liao et al., AAAI 2020) on ResNet-18, trained from scratch as in the MMVText paper.
_base_ = ["_base_/detection.py"]

model = dict(
    backbone=dict(
        type="mmdet.ResNet",
        depth=18,
        out_indices=(0, 1, 2, 3),
        norm_cfg=dict(type="BN", requires_grad=True),
        norm_eval=False,
    ),
    neck=dict(type="FPNC", in_channels=[64, 128, 256, 512], lateral_channels=256),
    det_head=dict(
        type="SteadyDBHead",
        in_channels=256,
        module_loss=dict(type="DBMapLoss"),
        postprocessor=dict(type="DBQuadPostprocessor", min_text_score=0.7, min_kernel_width=3),
    ),
)

# 100 epochs of 12,000 frames are as many samples as DB's 1,200 epochs of ICDAR 2015.
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=1)
optim_wrapper = dict(
    type="OptimWrapper", optimizer=dict(type="SGD", lr=0.007, momentum=0.9, weight_decay=1e-4)
)
param_scheduler = [dict(type="PolyLR", power=0.9, eta_min=1e-7, by_epoch=False)]
auto_scale_lr = dict(enable=True, base_batch_size=16)
