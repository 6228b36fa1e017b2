"""Settings for a whole process. The command line and the scripts make them; the library never."""

import ctypes
import gc
import io
import logging
import os
import platform
import signal
import sys
import warnings

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def own_the_process() -> None:
    keep_freed_memory()
    # Importing PyTorch makes objects that last until exit; searching them for garbage is wasted.
    gc.set_threshold(200_000)
    # By default PyTorch's idle threads spin for milliseconds, and hold up those of other runtimes.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # libpng remarks on valid files,
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # and we report the invalid ones.
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal lacks is no error.
        sys.stdout.reconfigure(errors="backslashreplace")
    # By unwinding, so that no half-written file stays behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def keep_freed_memory() -> None:
    """Stop glibc from returning activations to the kernel, only to fault them in again."""
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
