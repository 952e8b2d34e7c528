"""Virtual models and providers. Each comes back as a dict with the API's own field names."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass

from .connection import WARNINGS, Connection, Json
from .errors import NotFoundError
from .money import PRICE, Price

_MODEL = f"""id name version project {{ name }} sharedWith {{ name }} targets {{
  deployment {{ name }} adapter provider {{ name }} model tier weight available statusMessage {PRICE} }}"""
_PROVIDER = "id name project { name } baseUrl apiKeySecret apiKeyHeader"


@dataclass(frozen=True)
class Target:
    """A deployment, with or without an adapter; or a provider, with its name for the model and that model's price.

    The lowest tier that can take a request gets it, and `weight` is a target's share within its tier.
    """

    deployment: str | None = None
    _: KW_ONLY
    adapter: str | None = None
    provider: str | None = None
    model: str | None = None
    price: Price | None = None
    tier: int = 0
    weight: int = 1

    def to_input(self) -> Json:
        return {
            "deploymentId": self.deployment,
            "adapter": self.adapter,
            "providerId": self.provider,
            "model": self.model,
            "price": self.price and self.price.to_input(),
            "tier": self.tier,
            "weight": self.weight,
        }


class _Named:
    """Things whose names are unique within a project."""

    _type: str
    _root: str
    _fields: str

    def __init__(self, client: Connection) -> None:
        self._client = client

    def _select(self, name: str | None, project: str | None) -> Iterator[Json]:
        query = f"""query($filter: {self._type}Filter, $after: String) {{
          {self._root}(filter: $filter, orderBy: {{field: NAME, direction: ASC}}, first: 100, after: $after) {{
            nodes {{ {self._fields} }} pageInfo {{ hasNextPage endCursor }}
          }}
        }}"""
        return self._client.nodes(query, {"filter": {"name": {"equals": name}, "projectId": {"equals": project}}})

    def list(self, project: str | None = None) -> Iterator[Json]:
        return self._select(None, project)

    def delete(self, name: str, *, project: str | None = None) -> None:
        """Takes a name, or without `project` an ID too."""
        if project is not None:
            found = next(self._select(name, project), None)
            if found is None:
                raise NotFoundError(f"the project {project!r} has no {self._type} {name!r}")
            name = found["id"]
        self._client.mutate(f"delete{self._type}", "DeleteByIdInput", {"id": name}, "deletedIds")


class VirtualModels(_Named):
    """`Client.virtual_models`: names that callers use, each with targets in tiers."""

    _type, _root, _fields = "VirtualModel", "virtualModels", _MODEL

    def apply(
        self,
        name: str,
        targets: Sequence[Target | str],
        *,
        project: str | None = None,
        shared_with: Sequence[str] | None = None,
        expected_version: int | None = None,
        acknowledged_warnings: Sequence[str] | None = None,
    ) -> Json:
        """Makes the virtual model exactly these targets, or creates it. A string is a deployment's name."""
        if isinstance(targets, str):
            raise TypeError("targets must be a list, not one string")
        input = {
            "name": name,
            "projectId": project,
            "targets": [(Target(t) if isinstance(t, str) else t).to_input() for t in targets],
            "sharedWith": shared_with,
            "expectedVersion": expected_version,
            "acknowledgedWarnings": acknowledged_warnings,
        }
        selection = f"virtualModel {{ {_MODEL} }} {WARNINGS}"
        return dict(self._client.mutate("applyVirtualModel", "VirtualModelInput", input, selection)["virtualModel"])


class Providers(_Named):
    """`Client.providers`: servers outside Infergate that speak OpenAI's or Anthropic's API."""

    _type, _root, _fields = "Provider", "providers", _PROVIDER

    def apply(
        self,
        name: str,
        base_url: str,
        *,
        project: str | None = None,
        api_key_secret: str | None = None,
        api_key_header: str | None = None,
    ) -> Json:
        """Adds or changes a provider. `api_key_secret` is the name of a secret of the project, and not the key."""
        input = {
            "name": name,
            "projectId": project,
            "baseUrl": base_url,
            "apiKeySecret": api_key_secret,
            "apiKeyHeader": api_key_header,
        }
        payload = self._client.mutate("applyProvider", "ProviderInput", input, f"provider {{ {_PROVIDER} }}")
        return dict(payload["provider"])
