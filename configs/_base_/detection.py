# Frames of the dataset at $MMVTEXT_DATA. Each model's config adds the pipelines.
_base_ = ["runtime.py"]

train_dataloader = dict(
    batch_size=16,
    num_workers=2,
    persistent_workers=False,
    sampler=dict(type="FrameSampler", samples_per_epoch=12_000),
    dataset=dict(type="MMVTextDataset", split="train"),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=1,
    sampler=dict(type="VideoSampler"),
    dataset=dict(type="MMVTextDataset", split="val", max_frames=200, test_mode=True),
)
test_dataloader = dict(
    batch_size=1,
    num_workers=1,
    sampler=dict(type="VideoSampler"),
    dataset=dict(type="MMVTextDataset", split="test", test_mode=True),
)

# Published BOVText results use the bovtext protocol.
val_evaluator = dict(type="VideoTextMetric", protocols=["paper", "bovtext"])
test_evaluator = dict(type="VideoTextMetric", protocols=["paper", "bovtext"])

default_hooks = dict(checkpoint=dict(save_best="paper/IDF1"), logger=dict(interval=5))
visualizer = dict(type="TextDetLocalVisualizer", vis_backends=[dict(type="LocalVisBackend")])
