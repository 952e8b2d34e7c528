import { AuditDocument, type AuditEventFilter } from "../api/generated";
import { usePolledQuery } from "../api/live";
import { Badge } from "../ui/Badge";
import { Diff } from "../ui/Diff";
import { ProjectFilter, Search, Toggle, useParam, useProjectId, useSearchText } from "../ui/Filters";
import { plural } from "../ui/format";
import { usePage } from "../ui/Pager";
import { Lead, List } from "../ui/Table";
import { Time } from "../ui/Time";

export function Audit() {
  const search = useSearchText();
  const matches = { iContains: search };
  const filter: AuditEventFilter = {
    OR: search ? [{ actor: matches }, { subject: matches }, { action: matches }] : undefined,
    projectId: { equals: useProjectId() },
    forbidden: useParam("forbidden") ? true : undefined,
  };
  const { data, error } = usePolledQuery(AuditDocument, { filter, ...usePage() }, 15);
  return (
    <>
      <search className="filters">
        <Search placeholder="Search people, actions and subjects" />
        <ProjectFilter />
        <Toggle label="Only what was forbidden" name="forbidden" />
      </search>
      <List
        connection={data?.auditEvents}
        error={error}
        noun="event"
        empty="There is nothing to show."
        columns={[
          [
            "Action",
            ({ action, subject, changes, forbidden, count }) => (
              <Lead name={action} about={[subject]}>
                {forbidden && <Badge tone="bad">{count > 1 ? `Forbidden × ${count}` : "Forbidden"}</Badge>}
                {changes.length > 0 && (
                  <details>
                    <summary className="muted">{plural(changes.length, "change")}</summary>
                    <Diff changes={changes} />
                  </details>
                )}
              </Lead>
            ),
          ],
          ["By", (event) => event.actor],
          ["When", (event) => <Time value={event.createdAt} />],
        ]}
      />
    </>
  );
}
