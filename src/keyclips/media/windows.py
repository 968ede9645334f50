"""The time of a file's last change, which NTFS records and `os.stat` does not give on Windows."""

import ctypes
import os
import sys
from ctypes import wintypes
from pathlib import Path

assert sys.platform == "win32"

_READ_ATTRIBUTES = 0x80  # which works on a locked file, and does not fetch one from the cloud
_SHARE_ALL = 7
_OPEN_EXISTING = 3
_FILE_BASIC_INFO = 0

_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateFileW.restype = wintypes.HANDLE


class _BasicInfo(ctypes.Structure):
    _fields_ = (
        ("created", wintypes.LARGE_INTEGER),
        ("accessed", wintypes.LARGE_INTEGER),
        ("written", wintypes.LARGE_INTEGER),
        ("changed", wintypes.LARGE_INTEGER),
        ("attributes", wintypes.DWORD),
    )


def change_time(path: Path | str) -> int:
    """0 where the file cannot be opened or its disk keeps no such time."""
    handle = wintypes.HANDLE(
        _kernel.CreateFileW(
            os.fspath(path), _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, None
        )
    )
    if handle.value == wintypes.HANDLE(-1).value:
        return 0
    info = _BasicInfo()
    _kernel.GetFileInformationByHandleEx(
        handle, _FILE_BASIC_INFO, ctypes.byref(info), ctypes.sizeof(info)
    )
    _kernel.CloseHandle(handle)
    return int(info.changed)
