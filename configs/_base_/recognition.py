# Lines cut from the dataset at $MMVTEXT_DATA. Each model's config adds the pipelines.
_base_ = ["runtime.py"]

train_dataloader = dict(
    batch_size=64,
    num_workers=2,
    persistent_workers=False,
    sampler=dict(type="FrameSampler", samples_per_epoch=128_000),
    dataset=dict(type="MMVTextRecogDataset", split="train"),
)
# One line a batch: padding would make a reading depend on its neighbours.
val_dataloader = dict(
    batch_size=1,
    num_workers=1,
    sampler=dict(type="VideoSampler"),
    dataset=dict(type="MMVTextRecogDataset", split="val", max_frames=200, test_mode=True),
)
test_dataloader = dict(
    batch_size=1,
    num_workers=1,
    sampler=dict(type="VideoSampler"),
    dataset=dict(type="MMVTextRecogDataset", split="test", test_mode=True),
)

val_evaluator = dict(type="LineRecognitionMetric")
test_evaluator = dict(type="LineRecognitionMetric")

default_hooks = dict(
    checkpoint=dict(save_best="paper/REC_ACC_ALL"),
    logger=dict(interval=100),
)
visualizer = dict(type="TextRecogLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")])
