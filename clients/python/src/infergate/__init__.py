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
from .policy import Guard, Trial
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
    "Guard",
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
    "Trial",
    "UnacknowledgedWarningsError",
    "UnauthenticatedError",
    "UnavailableError",
]
