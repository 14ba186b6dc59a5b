# EAST (Zhou et al., CVPR 2017) with rotated boxes on VGG16, trained from scratch as in the MMVText
# paper.
_base_ = ["_base_/detection.py"]

model = dict(
    backbone=dict(type="VGG16Stem"),
    neck=dict(type="EASTMerge", in_channels=[128, 256, 512, 512]),
    det_head=dict(
        type="EASTHead",
        module_loss=dict(type="EASTMapLoss"),
        postprocessor=dict(type="EASTPostprocessor"),
    ),
)

train_pipeline = _base_.train_pipeline
train_pipeline[2] = dict(type="RandomWarp", size=(512, 512), scale_range=(0.5, 3.0), flip_prob=0)

# Four batches of six make the paper's 24, in a quarter of the memory.
train_dataloader = dict(batch_size=6, dataset=dict(pipeline=train_pipeline))
optim_wrapper = dict(
    type="OptimWrapper", optimizer=dict(type="Adam", lr=1e-3), accumulative_counts=4
)
# An epoch is 500 steps, and EAST cuts its rate to a tenth after each 27,300.
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=165, val_interval=1)
param_scheduler = [dict(type="MultiStepLR", milestones=[55, 110])]
auto_scale_lr = dict(enable=False, base_batch_size=6)
