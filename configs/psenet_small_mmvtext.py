# A PSENet that one CPU core trains in minutes on `mmvtext synth` data.
_base_ = ["_base_/small_detection.py"]

model = dict(
    # MMOCR's FPNF has fixed widths.
    neck=dict(type="FPNC", in_channels=[16, 32, 64, 128], lateral_channels=32, out_channels=8),
    det_head=dict(
        type="PSEHead",
        in_channels=[32],
        hidden_dim=16,
        out_channel=3,
        module_loss=dict(type="PSEMapLoss", kernels=3, min_ratio=0.6),
        postprocessor=dict(
            type="PSEQuadPostprocessor", upsample=2, min_kernel_area=5, min_text_area=64
        ),
    ),
)
