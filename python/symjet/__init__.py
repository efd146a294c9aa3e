"""Turns NumPy and Arrow columns of instruction addresses into symbols."""

from . import _abi
from ._cache import Cache
from ._engine import Dso, Engine
from ._errors import BadDataError, Error, FileError, NotFoundError, ResourceError, TooLargeError
from ._events import Event, Exec, Exit, Fork, Map, Symbol, Unmap
from ._index import index
from ._profile import Profile
from ._recording import Recording
from ._supply import Supply
from ._values import KERNEL_PID, AddressFlag, Detail, DsoInfo, Indexed, LineInfo, MapFlag
from ._values import RecordingInfo, ReportInfo, Segment, Stats

__version__: str = _abi.library.symjet_version().decode()

__all__ = [
    "KERNEL_PID", "AddressFlag", "BadDataError", "Cache", "Detail", "Dso", "DsoInfo", "Engine",
    "Error", "Event", "Exec", "Exit", "FileError", "Fork", "Indexed", "LineInfo", "Map", "MapFlag",
    "NotFoundError", "Profile", "Recording", "RecordingInfo", "ReportInfo", "ResourceError",
    "Segment", "Stats", "Supply", "Symbol", "TooLargeError", "Unmap", "index",
]
