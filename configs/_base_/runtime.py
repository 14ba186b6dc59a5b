custom_imports = dict(imports=["mmvtext_plugins.mm"])
default_scope = "mmocr"

env_cfg = dict(
    cudnn_benchmark=False,
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0),
    # gloo takes NCCL's place where there is no GPU. In a test, a rank that has finished its videos
    # waits for the slowest one, which can take hours.
    dist_cfg=dict(backend="nccl", timeout=24 * 3600),
)
randomness = dict(seed=0)

default_hooks = dict(
    device=dict(type="DeviceHook"),
    warm_up=dict(type="ScaledRateWarmUpHook"),
    timer=dict(type="IterTimerHook"),
    logger=dict(type="LoggerHook", interval=20),
    param_scheduler=dict(type="ParamSchedulerHook"),
    checkpoint=dict(type="LatestBestCheckpointHook", interval=1, max_keep_ckpts=3, rule="greater"),
    sampler_seed=dict(type="DistSamplerSeedHook"),
    sync_buffer=dict(type="SyncBuffersHook"),
    loader_shape=dict(type="LoaderShapeHook"),
    targets=dict(type="TargetHook"),
    input_counts=dict(type="InputCountHook"),
    dictionary=dict(type="DictionaryHook"),
    engine=dict(type="EngineHook"),
    speed=dict(type="SpeedHook"),
    visualization=dict(type="TrackVisualizationHook", enable=False),
)
visualizer = dict(type="TrackVisualizer", vis_backends=[dict(type="LocalVisBackend")])
log_level = "INFO"
log_processor = dict(type="LogProcessor", window_size=20, by_epoch=True)

val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
load_from = None
resume = False
