import { type DeploymentEventFilter, EventsDocument } from "../api/generated";
import { useLiveQuery } from "../api/live";
import { Search, Select, Toggle, useParam, useSearchText } from "../ui/Filters";
import { usePage } from "../ui/Pager";
import { List } from "../ui/Table";
import { Time } from "../ui/Time";
import { plain } from "../ui/wording";
import type { DeploymentProps } from "./state";

// Every name starts with nothing, and the controller's events have no name.
const byPeople = { actor: { startsWith: "" } };

export function Events({ deployment: { id } }: DeploymentProps) {
  const [search, by, warnings] = [useSearchText(), useParam("by"), useParam("warnings")];
  const filter: DeploymentEventFilter = {
    deploymentId: id,
    warning: warnings ? true : undefined,
    OR: search ? [{ reason: { iContains: search.replaceAll(" ", "") } }, { actor: { iContains: search } }] : undefined,
    AND: by === "people" ? [byPeople] : undefined,
    NOT: by === "controller" ? [byPeople] : undefined,
  };
  const { data, error } = useLiveQuery(EventsDocument, { filter, ...usePage() }, id);
  return (
    <>
      <search className="filters">
        <Search placeholder="Search kinds of event, and people" />
        <Select
          label="By"
          name="by"
          options={[
            ["", "By anyone"],
            ["people", "By people"],
            ["controller", "By the controller"],
          ]}
        />
        <Toggle label="Show warnings only" name="warnings" />
      </search>
      <List
        connection={data?.deploymentEvents}
        error={error}
        noun="event"
        empty="There is nothing to show."
        columns={[
          [
            "Event",
            ({ warning, reason, count, message }) => (
              <>
                <span className={warning ? "name warn" : "name"}>
                  {warning && "Warning: "}
                  {reason.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}
                  {count > 1 && ` × ${count}`}
                </span>
                <small className="message muted">{plain(message)}</small>
              </>
            ),
          ],
          ["By", (event) => event.actor ?? "Controller"],
          ["When", (event) => <Time value={event.createdAt} />],
        ]}
      />
    </>
  );
}
