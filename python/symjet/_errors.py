"""The library's results, as exceptions."""


class Error(Exception):
    """A call failed. The engine is still usable."""


class ResourceError(Error, OSError):
    """Descriptors or threads ran out: try again later."""


class NotFoundError(Error, LookupError):
    """A file, process or DSO does not exist."""


class FileError(Error, OSError):
    """A file could not be read."""


class BadDataError(Error, ValueError):
    """A file is damaged, or is not what it was given as."""


class TooLargeError(Error, OverflowError):
    """The input is past a stated limit."""


# By enum symjet_result.
_EXCEPTIONS: dict[int, type[Exception]] = {
    1: MemoryError,
    2: ResourceError,
    3: ValueError,
    4: NotFoundError,
    5: FileError,
    6: BadDataError,
    7: TooLargeError,
}


def exception(result: int, message: bytes) -> Exception:
    return _EXCEPTIONS.get(result, Error)(message.decode(errors="backslashreplace"))
