"""Projects. Each comes back as a dict with the API's own field names."""

from collections.abc import Iterator, Mapping

from .connection import WARNINGS, Connection, Json
from .money import BUDGET, Budget

_PROJECT = f"id name domainName quota {{ resourceType total used }} {BUDGET}"


class Projects:
    """`Client.projects`."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def create(self, name: str) -> Json:
        payload = self._client.mutate(
            "createProject", "CreateProjectInput", {"name": name}, f"project {{ {_PROJECT} }}"
        )
        return dict(payload["project"])

    def list(self) -> Iterator[Json]:
        return self._client.nodes(f"""query($after: String) {{
          projects(first: 200, after: $after) {{ nodes {{ {_PROJECT} }} pageInfo {{ hasNextPage endCursor }} }}
        }}""")

    def set_budget(self, project: str, budget: Budget | None) -> Json:
        """Bounds all that the project pays for. None lifts the bound."""
        input = {"id": project, "budget": budget and budget.to_input()}
        selection = f"project {{ {_PROJECT} }} {WARNINGS}"
        return dict(self._client.mutate("updateProject", "UpdateProjectInput", input, selection)["project"])

    def set_quota(self, project: str, quota: Mapping[str, str | float] | None) -> Json:
        """Bounds what the project's replicas hold together, as in {"cuda.device": 4}. None lifts the bounds."""
        entries = [{"resourceType": slot, "quantity": str(amount)} for slot, amount in (quota or {}).items()]
        input = {"id": project, "quota": {"entries": entries}}
        payload = self._client.mutate("updateProject", "UpdateProjectInput", input, f"project {{ {_PROJECT} }}")
        return dict(payload["project"])

    def delete(self, project: str) -> None:
        self._client.mutate("deleteProject", "DeleteByIdInput", {"id": project}, "deletedIds")
