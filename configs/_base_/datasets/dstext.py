# DSText, at $MMVTEXT_DATA. docs/data.md shows how a config uses these.
dstext_dataset = dict()
dstext_evaluator = dict(protocols=["paper", "rrc"])
dstext_hooks = [dict(type="SubmissionHook", benchmark="dstext")]
