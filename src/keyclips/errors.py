"""The errors that keyclips raises on purpose. Each message gives the cause and the next step."""

import errno


class KeyclipsError(Exception):
    """Base of every error that is meant to be shown to a person or an agent."""


class InputError(KeyclipsError, ValueError):
    """An argument or a setting is wrong."""


class AccessError(KeyclipsError):
    """The caller may not read that file or address."""


class MediaError(KeyclipsError):
    """A file is missing, has changed or cannot be decoded."""


class ModelError(KeyclipsError):
    """A model cannot be fetched, loaded or run."""


class StoreError(KeyclipsError):
    """The index cannot be read or written."""


class CancelledError(KeyclipsError):
    """The caller gave up."""


def explain(error: BaseException) -> KeyclipsError:
    """Give any failure a message that names its cause."""
    if isinstance(error, KeyclipsError):
        return error
    text = str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return StoreError(f"The disk is full ({text}). Free some space, then ask again.")
    if isinstance(error, MemoryError) or any(
        sign in text for sign in ("out of memory", "allocate memory", "bad_alloc")
    ):
        return ModelError(
            f"Ran out of memory ({text[:200] or 'MemoryError'}). Close other programs, or use a "
            "smaller budget or model, then ask again."
        )
    return KeyclipsError(f"{type(error).__name__}: {text[:600]}. Asking again retries.")
