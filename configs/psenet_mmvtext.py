# PSENet-1s (Wang et al., CVPR 2019) on ResNet-50, trained from scratch as in the MMVText paper.
_base_ = ["_base_/detection.py"]

model = dict(
    backbone=dict(type="mmdet.ResNet", depth=50, norm_eval=False),
    neck=dict(type="FPNF", in_channels=[256, 512, 1024, 2048], out_channels=256),
    det_head=dict(
        type="PSEHead",
        in_channels=[256],
        hidden_dim=256,
        out_channel=7,
        module_loss=dict(type="PSEMapLoss", kernels=7, min_ratio=0.4),
        postprocessor=dict(type="PSEQuadPostprocessor"),
    ),
)

train_pipeline = _base_.train_pipeline
train_pipeline[2] = dict(
    type="RandomWarp", size=(736, 736), fit=(1333, 736), scale_range=(0.7, 1.3)
)

# Four batches of four make the paper's sixteen, in a quarter of the memory.
train_dataloader = dict(batch_size=4, dataset=dict(pipeline=train_pipeline))
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="SGD", lr=1e-3, momentum=0.99, weight_decay=5e-4),
    accumulative_counts=4,
)
# 48 epochs of 750 steps are PSENet's 36,000.
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=48, val_interval=1)
param_scheduler = [dict(type="MultiStepLR", milestones=[16, 32])]
auto_scale_lr = dict(enable=True, base_batch_size=4)
