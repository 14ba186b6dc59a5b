# RoadText, at $MMVTEXT_DATA. docs/data.md shows how a config uses these.
roadtext_dataset = dict()
roadtext_evaluator = dict(protocols=["paper"])
roadtext_hooks = []
