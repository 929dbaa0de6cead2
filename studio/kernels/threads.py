"""The numba kernels share torch's limit on threads, and run one at a time."""

import threading

import numba
import torch

_MOST_THREADS = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_LOCK = threading.Lock()  # without OpenMP, numba aborts if two threads enter at once
_own = threading.local()


def _start_numba() -> None:
    """Start numba, and undo its raising of torch's OpenMP thread count to every core."""
    threads = torch.get_num_threads()
    numba.get_num_threads()
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)


_start_numba()


def one_at_a_time() -> threading.Lock:
    """Return the lock to hold around a parallel kernel, and give it torch's thread count."""
    threads = torch.get_num_threads()
    if getattr(_own, "threads", None) != threads:  # numba keeps its count for each thread
        numba.set_num_threads(min(threads, _MOST_THREADS))
        _own.threads = threads
    return _LOCK
