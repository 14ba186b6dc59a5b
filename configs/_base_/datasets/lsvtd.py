# LSVTD, at $MMVTEXT_DATA. docs/data.md shows how a config uses these.
lsvtd_dataset = dict(encoding="gbk")
lsvtd_evaluator = dict(protocols=["paper"])
lsvtd_hooks = []
