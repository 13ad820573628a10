"""Keeping the tests away from this machine's own tracing."""

import ctypes
import os

CLONE_NEWNS = 0x20000
MS_RDONLY, MS_REC, MS_PRIVATE = 0x1, 0x4000, 0x40000


def hide_tracefs():
    """Give this process and its children an empty /sys/kernel.

    libtracefs mounts tracefs whenever it looks for it, which even stock's offline `split` and
    `convert` do. A process that may not make a mount namespace may not mount tracefs either.
    """
    libc = ctypes.CDLL(None, use_errno=True)
    if not os.path.isdir("/sys/kernel/tracing") or libc.unshare(CLONE_NEWNS) != 0:
        return
    if libc.mount(None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None) or libc.mount(
        b"none", b"/sys/kernel", b"tmpfs", ctypes.c_ulong(MS_RDONLY), None
    ):
        raise OSError(ctypes.get_errno(), "cannot hide /sys/kernel")
