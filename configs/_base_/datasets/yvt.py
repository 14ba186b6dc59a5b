# YouTube Video Text, at $MMVTEXT_DATA. docs/data.md shows how a config uses these.
yvt_dataset = dict()
yvt_evaluator = dict(protocols=["paper"])
yvt_hooks = []
