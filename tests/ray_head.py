"""A Ray cluster on loopback that asks no other host anything. It lasts until its input closes."""

import os
import sys
from unittest import mock

if __name__ == "__main__":
    # The second keeps Ray on loopback, and from looking for its route to a public DNS server.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    import ray
    from ray._private.accelerators import tpu
    from ray._private.node import Node

    # These two call cloud metadata addresses, the first even with the dashboard and usage
    # statistics off. If Ray renames either, patching fails and nothing starts.
    with mock.patch.object(Node, "start_api_server"), mock.patch.object(
        tpu, "_get_tpu_metadata", return_value=None
    ):
        cluster = ray.init(
            "local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=100 << 20,
            log_to_driver=False,
            _temp_dir=sys.argv[1],
        )
    try:
        print(cluster.address_info["gcs_address"], flush=True)
        sys.stdin.read()
    finally:
        ray.shutdown()
