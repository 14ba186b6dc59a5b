# The recommended detector: DB that gives a long line back whole, and marks captions.
_base_ = ["dbnet_mmvtext_plus.py"]

model = dict(
    det_head=dict(
        type="CaptionDBHead",
        module_loss=dict(shrink_ratio=0.7),
        postprocessor=dict(shrink_ratio=0.7, mask_thr=0.6, min_kernel_width=1),
    )
)
train_dataloader = dict(dataset=dict(with_category=True))
