"""Our models, datasets, metrics and hooks for OpenMMLab. Importing this package registers them.

A config does so with ``custom_imports = dict(imports=["mmvtext_plugins.mm"])``.
"""

from mmvtext_plugins.runtime.extras import needs_extra

with needs_extra("mm"):
    from mmvtext_plugins.mm import compat

    compat.repair_stack()  # before anything imports mmocr or mmdet

    from mmvtext_plugins.mm import (
        datasets,
        hooks,
        line_loops,
        loaders,
        metrics,
        models,
        speed,
        visualization,
    )

    loaders.fit_every_loader()

__all__ = ["datasets", "hooks", "line_loops", "metrics", "models", "speed", "visualization"]
