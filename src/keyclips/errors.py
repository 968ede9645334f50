"""The errors that keyclips raises on purpose. Each message gives the cause and the next step."""

import errno


class KeyclipsError(Exception):
    """Base of every error that is meant to be shown to a person or an agent."""

    needs_log = True  # False where the message says all that there is to know


class InputError(KeyclipsError, ValueError):
    """An argument or a setting is wrong."""

    needs_log = False


class AccessError(KeyclipsError):
    """The caller may not read that file or address."""

    needs_log = False


class MediaError(KeyclipsError):
    """A file cannot be fetched, read or decoded."""


class SourceError(MediaError):
    """A file is missing or has changed."""

    needs_log = False


class TransferError(MediaError):
    """A download broke off. What has arrived is worth keeping."""


class ModelError(KeyclipsError):
    """A model cannot be fetched, loaded or run."""


class StoreError(KeyclipsError):
    """The index cannot be read or written."""


class JobError(KeyclipsError):
    """Indexing failed. The worker has logged the cause."""

    needs_log = False


class ForgottenError(KeyclipsError):
    """The video left the index during the call."""

    needs_log = False

    def __init__(
        self, message: str = "The video was forgotten meanwhile. Call index_video again."
    ) -> None:
        super().__init__(message)


class CancelledError(KeyclipsError):
    """The caller gave up."""

    needs_log = False

    def __init__(self, message: str = "The call was cancelled.") -> None:
        super().__init__(message)


def explain(error: BaseException) -> KeyclipsError:
    """Give any failure a message that names its cause."""
    if isinstance(error, KeyclipsError):
        return error
    text = str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return StoreError(f"The disk is full ({text}). Free some space, then ask again.")
    # Native libraries have no error type for a failed allocation, only their own wording.
    if isinstance(error, MemoryError) or any(
        sign in text for sign in ("out of memory", "allocate memory", "bad_alloc")
    ):
        return ModelError(
            f"Ran out of memory ({text[:200] or 'MemoryError'}). Close other programs, or use a "
            "smaller budget or model, then ask again."
        )
    return KeyclipsError(f"{type(error).__name__}: {text[:600]}. Asking again retries.")
