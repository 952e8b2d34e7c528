"""Webhooks. Each comes back as a dict with the API's own field names."""

from collections.abc import Iterator, Sequence

from .connection import Connection, Json
from .errors import NotFoundError

_WEBHOOK = "id name project { name } host urlSecret events"
_DELIVERY = "id event body createdAt attempts deliveredAt nextAttemptAt problem"


class Webhooks:
    """`Client.webhooks`: addresses that are told of events."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def apply(
        self,
        name: str,
        url: str | None = None,
        *,
        url_secret: str | None = None,
        project: str | None = None,
        events: Sequence[str] | None = None,
    ) -> Json:
        """Adds or changes a webhook. A new one's signing secret is in the field `secret`, this once."""
        input = {"name": name, "url": url, "urlSecret": url_secret, "projectId": project, "events": events}
        payload = self._client.mutate("applyWebhook", "WebhookInput", input, f"secret webhook {{ {_WEBHOOK} }}")
        return {**payload["webhook"], "secret": payload["secret"]}

    def list(self) -> Iterator[Json]:
        return self._client.nodes(f"""query($after: String) {{
          webhooks(first: 200, after: $after) {{ nodes {{ {_WEBHOOK} }} pageInfo {{ hasNextPage endCursor }} }}
        }}""")

    def deliveries(self, name: str) -> Sequence[Json]:
        """Returns its latest events, the newest first."""
        query = f"""query($name: String!) {{
          webhooks(filter: {{name: {{equals: $name}}}}) {{ nodes {{ deliveries {{ {_DELIVERY} }} }} }}
        }}"""
        for webhook in self._client.execute(query, {"name": name})["webhooks"]["nodes"]:
            return list(webhook["deliveries"])
        raise NotFoundError(f"there is no webhook {name!r}")

    def test(self, name: str) -> Json:
        """Has a test event sent. `deliveries` then says what became of it."""
        payload = self._client.mutate("testWebhook", "WebhookIdInput", {"id": name}, f"delivery {{ {_DELIVERY} }}")
        return dict(payload["delivery"])

    def renew_secret(self, name: str) -> str:
        return str(self._client.mutate("renewWebhookSecret", "WebhookIdInput", {"id": name}, "secret")["secret"])

    def delete(self, name: str) -> None:
        self._client.mutate("deleteWebhook", "DeleteByIdInput", {"id": name}, "deletedIds")
