"""Deploy and call AI models on an Infergate server."""

from .captures import RequestCaptureExportResult
from .client import Client
from .deployment import Deployment, Progress
from .errors import (
    BadInputError,
    ConflictError,
    ForbiddenError,
    InfergateError,
    InternalError,
    LimitExceededError,
    NotFoundError,
    RolloutError,
    UnacknowledgedWarningsError,
    UnauthenticatedError,
    UnavailableError,
)
from .models import Target
from .money import Budget, Price
from .settings import (
    ApiKeyAuth,
    Auth,
    AutoScaleConfig,
    AutoScalingMetric,
    BasicAuth,
    BlueGreenReleaseStrategy,
    CanaryReleaseStrategy,
    Env,
    ExecHealthCheck,
    HttpHealthCheck,
    ReleaseStrategy,
    RollingUpdateReleaseStrategy,
    Secret,
    TokenAuth,
)

__all__ = [
    "ApiKeyAuth",
    "Auth",
    "AutoScaleConfig",
    "AutoScalingMetric",
    "BadInputError",
    "BasicAuth",
    "BlueGreenReleaseStrategy",
    "Budget",
    "CanaryReleaseStrategy",
    "Client",
    "ConflictError",
    "Deployment",
    "Env",
    "ExecHealthCheck",
    "ForbiddenError",
    "HttpHealthCheck",
    "InfergateError",
    "InternalError",
    "LimitExceededError",
    "NotFoundError",
    "Price",
    "Progress",
    "ReleaseStrategy",
    "RequestCaptureExportResult",
    "RollingUpdateReleaseStrategy",
    "RolloutError",
    "Secret",
    "Target",
    "TokenAuth",
    "UnacknowledgedWarningsError",
    "UnauthenticatedError",
    "UnavailableError",
]
