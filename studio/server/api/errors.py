"""This module words errors as OpenAI does, with a status that tells clients whether to retry."""

from __future__ import annotations

import json
from typing import Any

from starlette.responses import Response

from studio.errors import (
    BusyError,
    CancelledError,
    CheckpointError,
    DeviceError,
    FaultError,
    NameTakenError,
    StudioError,
)

# Subclasses come first. A cancellation that reaches a client was caused by a shutdown.
_STATUSES = {
    NameTakenError: 409,
    BusyError: 429,
    CancelledError: 503,
    CheckpointError: 503,
    DeviceError: 503,
    FaultError: 500,
}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class RefusalError(StudioError):
    """A refusal carries its HTTP status, and in `param` the field that is at fault."""

    def __init__(
        self, message: str, status: int = 400, param: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(message, status, param, code)
        self.status = status
        self.param = param
        self.code = code

    def __str__(self) -> str:
        return self.args[0]


def error_json(error: StudioError) -> dict[str, Any]:
    """Return OpenAI's error object, which streams also send as an event."""
    refusal = _as_refusal(error)
    usual = "server_error" if refusal.status >= 500 else "invalid_request_error"
    kind = _TYPES.get(refusal.status, usual)
    return {"message": str(error), "type": kind, "param": refusal.param, "code": refusal.code}


def error_response(error: StudioError) -> Response:
    """Return the HTTP response for an error, with the headers that its status calls for."""
    status = _as_refusal(error).status
    headers = {429: {"Retry-After": "2"}, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    return Response(json.dumps({"error": error_json(error)}), status, headers, "application/json")


def _as_refusal(error: StudioError) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return RefusalError(str(error), next(statuses, 400))
