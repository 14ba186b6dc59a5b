# BOVText, at $MMVTEXT_DATA. docs/data.md shows how a config uses these.
bovtext_dataset = dict()
bovtext_evaluator = dict(protocols=["paper", "bovtext"])
bovtext_hooks = [dict(type="SubmissionHook", benchmark="bovtext")]
