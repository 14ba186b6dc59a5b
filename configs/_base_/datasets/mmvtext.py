# MMVText, at $MMVTEXT_DATA. docs/data.md shows how a config uses these.
mmvtext_dataset = dict()
mmvtext_evaluator = dict(protocols=["paper", "mmvtext"])
mmvtext_hooks = [dict(type="SubmissionHook", benchmark="mmvtext")]
