"""Restoring the names of NumPy 1 that imgaug and MMOCR still use."""

from __future__ import annotations

import numpy as np

_REMOVED_NAMES = {
    # imgaug reads this table when it is imported.
    "sctypes": {
        "int": [np.int8, np.int16, np.int32, np.int64],
        "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
        "float": [np.float16, np.float32, np.float64, np.longdouble],
        "complex": [np.complex64, np.complex128, np.clongdouble],
        "others": [bool, object, bytes, str, np.void],
    },
    # FCENet's post-processor and TextDetRandomCropFlip call this.
    "int0": np.intp,
}


def restore_numpy_names() -> None:
    """Put back the names that NumPy 2 removed."""
    if np.lib.NumpyVersion(np.__version__).major >= 2:
        for name, value in _REMOVED_NAMES.items():
            vars(np).setdefault(name, value)
