"""Running an ONNX model on whichever runtime measures fastest on this machine."""

from __future__ import annotations

import hashlib
import importlib.metadata
import json
import os
import platform
import sys
import threading
import timeit
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Callable

import numpy as np

from mmvtext_plugins.core.errors import InputError
from mmvtext_plugins.runtime.attempts import configured_cores
from mmvtext_plugins.runtime.files import cache_folder, write_atomically
from mmvtext_plugins.runtime.parallel import usable_cores

Network = Callable[[np.ndarray], np.ndarray]

_CUDA = "CUDAExecutionProvider"
_INSTRUCTIONS_WITHOUT_BF16 = "SSE41", "AVX", "AVX2", "AVX2_VNNI", "AVX512_CORE", "AVX512_CORE_VNNI"
_PACKAGES_OF = {
    "cuda": ("onnxruntime-gpu",),
    "openvino": ("openvino",),
    "onnxruntime": ("onnxruntime", "onnxruntime-gpu"),
}

# OpenVINO sets the process's locale to C while it loads a model. Two loads that overlap, or a fork
# during one, would leave it so, and ``open`` would then read text as ASCII.
_OPENVINO_LOADING = threading.Lock()
if sys.platform != "win32":
    os.register_at_fork(
        before=_OPENVINO_LOADING.acquire,
        after_in_parent=_OPENVINO_LOADING.release,
        after_in_child=_OPENVINO_LOADING.release,
    )


def import_onnxruntime() -> Any:
    """Import and return ``onnxruntime`` with its telemetry off. Import it in no other way.

    A bare import stores a device id, and queues events for upload, under ``~/.cache/Microsoft``.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, during the import
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows' event tracing ignores the variable
    return onnxruntime


def open_session(path: Path, cuda: bool = False, optimise: bool = True) -> Any:
    """Load a model into ONNX Runtime.

    Args:
        path: The ONNX file.
        cuda: Whether to ask for the CUDA provider.
        optimise: Whether to optimise the graph. Loading is quicker without that.

    Returns:
        The ``InferenceSession``.
    """
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, usable_cores()
    # Spinning threads would take the cores that decoding and the other model need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    gpu = [(_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"})] * cuda
    try:
        return onnxruntime.InferenceSession(str(path), options, [*gpu, "CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower base
        raise InputError(f"{path}: is not an ONNX model that can be run ({error})") from None


def _with_onnxruntime(path: Path, cuda: bool) -> Network:
    session = open_session(path, cuda)
    # ONNX Runtime moves to the CPU by itself, on loading and on a failed call.
    session.disable_fallback()
    if cuda and _CUDA not in session.get_providers():
        raise InputError(
            f"{path}: ONNX Runtime cannot start CUDA. Check that a GPU is visible, and that the "
            "CUDA and cuDNN libraries are those that onnxruntime-gpu was built for"
        )
    name = session.get_inputs()[0].name
    return lambda batch: session.run(None, {name: batch})[0]


def import_openvino() -> Any:
    """Import and return ``openvino`` with no usage report. Import it in no other way."""
    if "ONEDNN_MAX_CPU_ISA" in os.environ:
        # Its own kernels have a separate limit, and crash if they may use more than oneDNN's.
        os.environ.setdefault("OV_CPU_MAX_ISA", os.environ["ONEDNN_MAX_CPU_ISA"])
    # Importing its converter, which we do not use, would send a usage report to Intel.
    blocked = sys.modules.setdefault("openvino.tools.ovc", None) is None  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if blocked:
            sys.modules.pop("openvino.tools.ovc", None)
    return openvino


@lru_cache(maxsize=None)
def _core_of_process(process: int) -> Any:
    return import_openvino().Core()


def openvino_core() -> Any:
    """Return OpenVINO's ``Core``. There is one per process, and it is never freed.

    Each ``Core`` gives the thread a new signal stack, and restores the former one when it is freed.
    With two of them, the former stack may already be freed, and the next signal then crashes the
    process.
    """
    return _core_of_process(os.getpid())


def openvino_precision() -> str:
    """Return OpenVINO's inference precision: ``f32``, or a shorter type if the CPU has one."""
    # OpenVINO ignores oneDNN's limit on instructions, and would emulate bf16 at half the speed.
    if os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() in _INSTRUCTIONS_WITHOUT_BF16:
        return "f32"
    return str(openvino_core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name())


def compile_for_openvino(model: Any) -> Any:
    """Compile ``model``, an OpenVINO model or its path, for this process's share of the cores."""
    settings: dict[str, Any] = {
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_PRECISION_HINT": openvino_precision(),
    }
    if configured_cores():
        settings["INFERENCE_NUM_THREADS"] = usable_cores()
    if isinstance(model, Path):
        with suppress(OSError):
            folder = cache_folder() / "openvino"
            folder.mkdir(parents=True, exist_ok=True)
            settings["CACHE_DIR"] = str(folder)
    with _OPENVINO_LOADING:
        return openvino_core().compile_model(model, "CPU", settings)


def with_openvino(path: Path) -> Network:
    """Load the ONNX or OpenVINO file ``path`` as a network, for one thread at a time to call."""
    try:
        request = compile_for_openvino(path).create_infer_request()
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(f"{path}: is not an ONNX model that can be run ({cause})") from None
    return lambda batch: request.infer([batch], share_inputs=True)[0]


def load_network(path: Path, runtime: str) -> Network:
    """Load a model file as a function from an input batch to its first output.

    Args:
        path: The model's file.
        runtime: ``openvino``, ``onnxruntime`` or ``cuda``.

    Returns:
        The function.
    """
    return (
        with_openvino(path) if runtime == "openvino" else _with_onnxruntime(path, runtime == "cuda")
    )


def installed_runtimes() -> dict[str, str]:
    """Return the package version of each installed runtime, by the runtime's name."""
    versions = {}
    for runtime, packages in _PACKAGES_OF.items():
        for package in packages:
            with suppress(importlib.metadata.PackageNotFoundError):
                versions[runtime] = importlib.metadata.version(package)
    return versions


def cache_file(path: Path, cache_key: str, suffix: str) -> Path:
    """Name the cache file for something that is derived from a file.

    Args:
        path: The source file. The name changes whenever its size or modification time does.
        cache_key: A key that says what is derived.
        suffix: The cache file's suffix.

    Returns:
        A path in the cache folder, which may not exist yet.
    """
    status = path.stat()
    key = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {cache_key}"
    return cache_folder() / f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:24]}{suffix}"


def cached_on_disk(path: Path, cache_key: str, answer: Callable[[], Any]) -> Any:
    """Compute a value from a file once, and cache it on disk until the file changes.

    Args:
        path: The file that the value depends on.
        cache_key: A key that says what is computed.
        answer: Computes the value, which JSON must be able to hold.

    Returns:
        The cached or newly computed value.
    """
    file = cache_file(path, cache_key, ".json")
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    found = answer()
    with suppress(OSError, ValueError):  # workers that asked at once all take the first answer
        return json.loads(file.read_bytes())
    with suppress(OSError):  # a read-only home costs only time
        write_atomically(file, json.dumps(found))
    return found


def fastest_runtime(detector: Path) -> str:
    """Choose the runtime: ``$MMVTEXT_RUNTIME`` if it is set, and otherwise the fastest one.

    Args:
        detector: The ONNX file on which the runtimes are timed, once per machine.

    Returns:
        ``openvino``, ``onnxruntime`` or ``cuda``.
    """
    installed = installed_runtimes()
    if "onnxruntime" not in installed:
        raise ModuleNotFoundError(name="onnxruntime")
    chosen = os.environ.get("MMVTEXT_RUNTIME")
    if chosen and chosen not in installed:
        raise InputError(f"MMVTEXT_RUNTIME is {chosen!r}; installed are {', '.join(installed)}")
    if chosen:
        return chosen
    # Checked on every run: a driver or a library path changes while the packages stay the same.
    if "cuda" in installed and _warmed_up(detector, "cuda") is None:
        del installed["cuda"]
    # The key leaves out a worker's share of the cores and its GPU. Runtimes round differently,
    # and results must not depend on the number of workers.
    machine = platform.node(), os.cpu_count(), installed
    seconds = partial(_seconds, detector)
    return str(cached_on_disk(detector, f"runtime {machine}", lambda: min(installed, key=seconds)))


def _warmed_up(detector: Path, runtime: str) -> Callable[[], np.ndarray] | None:
    """A call of the detector on a blank picture, made once already. None if that fails."""
    try:
        call = partial(load_network(detector, runtime), np.zeros((1, 3, 256, 384), np.float32))
        call()
    except Exception:  # another runtime may have the operator or the library that this one lacks
        return None
    return call


def _seconds(detector: Path, runtime: str) -> float:
    call = _warmed_up(detector, runtime)
    return timeit.timeit(call, number=2) if call else float("inf")
