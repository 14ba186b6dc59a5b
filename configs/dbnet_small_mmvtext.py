# A DB that one CPU core trains in minutes on `mmvtext synth` data.
_base_ = ["_base_/small_detection.py"]

model = dict(
    neck=dict(type="FPNC", in_channels=[16, 32, 64, 128], lateral_channels=32, out_channels=8),
    det_head=dict(
        type="SteadyDBHead",
        in_channels=32,
        # DB's own 0.4 and 1.5 give a long line back at under half its height.
        module_loss=dict(type="DBMapLoss", shrink_ratio=0.7),
        postprocessor=dict(type="DBQuadPostprocessor", unclip_ratio=0.6, min_text_score=0.6),
    ),
)
