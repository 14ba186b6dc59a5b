# ICDAR 2013 and 2015 Text in Videos, at $MMVTEXT_DATA. docs/data.md shows how a config uses these.
icdar_dataset = dict()
icdar_evaluator = dict(protocols=["paper", "rrc"])
icdar_hooks = [dict(type="SubmissionHook", benchmark="icdar")]
