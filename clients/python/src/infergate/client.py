"""The entry point for what is not about one deployment."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from .batches import Batches
from .catalog import Folders, Presets, Secrets
from .connection import Connection, Json
from .credentials import AccessTokens, ApiKeys
from .deployment import Deployment
from .documents import Documents
from .files import Files
from .models import Providers, VirtualModels
from .projects import Projects
from .rules import Rules
from .webhooks import Webhooks


class Client(Connection):
    """A connection to an Infergate server.

    Args:
        url: The server. If omitted, INFERGATE_URL, or else the server on this machine.
        api_key: If omitted, INFERGATE_API_KEY, or else the admin key of the server on this machine.
        verify: A file of certificate authorities to trust instead of the usual ones.
        timeout: Seconds to wait for each call of the API.
    """

    @property
    def keys(self) -> ApiKeys:
        return ApiKeys(self)

    @property
    def tokens(self) -> AccessTokens:
        return AccessTokens(self)

    @property
    def projects(self) -> Projects:
        return Projects(self)

    @property
    def virtual_models(self) -> VirtualModels:
        return VirtualModels(self)

    @property
    def providers(self) -> Providers:
        return Providers(self)

    @property
    def batches(self) -> Batches:
        return Batches(self)

    @property
    def files(self) -> Files:
        return Files(self)

    @property
    def presets(self) -> Presets:
        return Presets(self)

    @property
    def folders(self) -> Folders:
        return Folders(self)

    @property
    def secrets(self) -> Secrets:
        return Secrets(self)

    @property
    def rules(self) -> Rules:
        return Rules(self)

    @property
    def webhooks(self) -> Webhooks:
        return Webhooks(self)

    @property
    def documents(self) -> Documents:
        return Documents(self)

    def audit(self, filter: Mapping[str, Any] | None = None) -> Iterator[Json]:
        """Yields who changed what, the newest first. It takes an AuditEventFilter."""
        query = """query($filter: AuditEventFilter, $after: String) {
          auditEvents(filter: $filter, first: 200, after: $after) {
            nodes { id createdAt actor credentialId projectId action subject forbidden count changes { path from to } }
            pageInfo { hasNextPage endCursor }
          }
        }"""
        return self.nodes(query, {"filter": filter})

    def doctor(self) -> list[Json]:
        """Checks the installation. Each finding has a subject, a severity, and a message that says what to do."""
        return list(self.execute("{ checkInstallation { subject severity message } }")["checkInstallation"])

    def usage_report(
        self,
        start: datetime | date | str,
        end: datetime | date | str | None = None,
        *,
        by: Sequence[str] = ("project", "model"),
        project: str | None = None,
    ) -> list[Json]:
        """Returns rows of usage, divided `by` project, credential, model, target or day. Each `cost` is a Decimal."""
        query = """query($from: DateTime!, $to: DateTime, $by: [UsageDimension!]!, $project: ID) {
          usageReport(from: $from, to: $to, groupBy: $by, projectId: $project) {
            project credential model target day requests errors
            promptTokens cachedTokens completionTokens estimatedTokens cost
          }
        }"""
        dimensions = [name.upper() for name in ([by] if isinstance(by, str) else by)]
        rows = self.execute(query, {"from": start, "to": end, "by": dimensions, "project": project})["usageReport"]
        return [{**row, "cost": Decimal(row["cost"])} for row in rows]

    def capacity(self) -> list[Json]:
        """Returns each resource group with its devices: how many it has, who holds them, and who waits."""
        query = """{ resourceGroups { name capacityMessage
          capacity { resourceType total used holders { deploymentId name projectName used waiting } }
        } }"""
        return list(self.execute(query)["resourceGroups"])

    def deployments(
        self,
        filter: Mapping[str, Any] | None = None,
        order_by: Sequence[Mapping[str, str]] | None = None,
        *,
        page_size: int = 100,
    ) -> Iterator[Deployment]:
        """Yields the deployments that match a DeploymentFilter, fetching a page at a time."""
        query = """query($filter: DeploymentFilter, $order: [DeploymentOrder!], $size: Int, $after: String) {
          deployments(filter: $filter, orderBy: $order, first: $size, after: $after) {
            nodes { id name projectName } pageInfo { hasNextPage endCursor }
          }
        }"""
        if page_size < 1:
            raise ValueError("page_size must be at least 1")
        for node in self.nodes(query, {"filter": filter, "order": order_by, "size": page_size}):
            yield Deployment._from_node(self, node)

    def set_project_secret(self, name: str, value: str, *, project: str | None = None) -> None:
        """Stores a secret that deployments can refer to. It can never be read back."""
        self.secrets.set(name, value, project=project)
