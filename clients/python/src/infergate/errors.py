"""An exception for each of the API's error codes."""

from collections.abc import Mapping
from typing import Any


class InfergateError(Exception):
    """A failure of a call.

    Attributes:
        code: The error's `extensions.code`, if the server gave one.
        fields: A message for each part of the input that is wrong, by its path.
        warnings: The message of each blocking warning, by its code.
    """

    def __init__(self, message: str, extensions: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        extensions = extensions or {}
        self.code: str | None = extensions.get("code")
        self.fields: dict[str, str] = {}
        for field in extensions.get("fields", []):
            earlier = self.fields.get(field["path"])
            self.fields[field["path"]] = f"{earlier}; {field['message']}" if earlier else field["message"]
        self.warnings: dict[str, str] = {w["code"]: w["message"] for w in extensions.get("warnings", [])}


class BadInputError(InfergateError, ValueError):
    """The operation or its input is wrong."""


class NotFoundError(InfergateError, ValueError):
    """Something does not exist, or the key may not see it."""


class ConflictError(InfergateError):
    """The change clashes with what exists, such as a name that is taken."""


class UnauthenticatedError(InfergateError):
    """The key is missing, unknown or expired."""


class ForbiddenError(InfergateError):
    """The key's role may not do this."""


class UnacknowledgedWarningsError(InfergateError):
    """The change goes ahead only with `acknowledged_warnings=list(error.warnings)`."""


class LimitExceededError(InfergateError):
    """The request is past one of the server's limits."""


class UnavailableError(InfergateError):
    """The server, or something that it needs, cannot be reached now."""


class InternalError(InfergateError):
    """The server failed. Its log has the cause."""


class RolloutError(InfergateError):
    """A rollout failed, or the deployment's replicas are failing."""


_BY_CODE: dict[str, type[InfergateError]] = {
    "BAD_USER_INPUT": BadInputError,
    "GRAPHQL_PARSE_FAILED": BadInputError,
    "GRAPHQL_VALIDATION_FAILED": BadInputError,
    "NOT_FOUND": NotFoundError,
    "CONFLICT": ConflictError,
    "UNAUTHENTICATED": UnauthenticatedError,
    "FORBIDDEN": ForbiddenError,
    "UNACKNOWLEDGED_WARNINGS": UnacknowledgedWarningsError,
    "LIMIT_EXCEEDED": LimitExceededError,
    "UNAVAILABLE": UnavailableError,
    "INTERNAL": InternalError,
}


def from_response(errors: list[dict[str, Any]]) -> InfergateError:
    """Returns the exception for the first of a response's errors, with the messages of all."""
    extensions = errors[0].get("extensions") or {}
    message = "\n".join(dict.fromkeys(error["message"] for error in errors))
    return _BY_CODE.get(extensions.get("code", ""), InfergateError)(message, extensions)
