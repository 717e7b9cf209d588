"""Errors whose message is meant for the user: the cause, then the next step."""


class RazborError(Exception):
    """Shown without a traceback."""


class InputError(RazborError):
    """A file, task, row or answer that cannot be used as given."""


class LimitError(InputError):
    """Input past one of the limits in `limits`."""


class AuthenticationError(RazborError):
    """No key, or one that is unknown or revoked."""


class ForbiddenError(RazborError):
    """The key's role does not allow this."""


class NotFoundError(RazborError):
    """No such task, job, row, review or calibration."""


class ConflictError(RazborError):
    """The request contradicts what is already stored."""


class ModelError(RazborError):
    """A model that cannot be found or loaded."""


class CalibrationError(RazborError):
    """A stored calibration that cannot be used. Its labels can give another."""


class UnavailableError(RazborError):
    """Postgres, Redis or a worker cannot be reached; the same request may work later."""
