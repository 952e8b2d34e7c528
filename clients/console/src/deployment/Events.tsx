import { useSearchParams } from "wouter";
import { EventsDocument } from "../api/generated";
import { useLiveQuery } from "../api/live";
import { Checkbox } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Pager, usePage, useSetParam } from "../ui/Pager";
import { Time } from "../ui/Time";
import type { DeploymentProps } from "./state";

export function Events({ deployment: { id } }: DeploymentProps) {
  const warnings = useSearchParams()[0].has("warnings");
  const setParam = useSetParam({ replace: true });
  const { data, error } = useLiveQuery(EventsDocument, { id, warning: warnings || undefined, ...usePage() }, id);
  const events = data?.deploymentEvents;
  return (
    <>
      <Checkbox
        label="Show warnings only"
        checked={warnings}
        onChange={() => setParam("warnings", warnings ? null : "1")}
      />
      <ErrorNotice error={error} />
      {events?.totalCount === 0 && <p className="card empty muted">There is nothing to show.</p>}
      {events && events.totalCount > 0 && (
        <table className="card">
          <thead>
            <tr>
              <th>Event</th>
              <th>By</th>
              <th>When</th>
            </tr>
          </thead>
          <tbody>
            {events.nodes.map((event) => (
              <tr key={event.id}>
                <td className="lead">
                  <span className={event.warning ? "name warn" : "name"}>
                    {event.warning && "Warning: "}
                    {event.reason}
                    {event.count > 1 && ` × ${event.count}`}
                  </span>
                  <small className="message muted">{event.message}</small>
                </td>
                <td data-label="By" className="muted">
                  {event.actor ?? "Controller"}
                </td>
                <td data-label="When" className="muted">
                  <Time value={event.createdAt} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <Pager connection={events} noun="event" />
    </>
  );
}
