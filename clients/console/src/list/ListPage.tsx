import { Link, useSearchParams } from "wouter";
import {
  type DeploymentFilter,
  type DeploymentOrder,
  type DeploymentRowFragment,
  type DeploymentStatus,
  DeploymentsDocument,
} from "../api/generated";
import { useLiveQuery, useUsageStart } from "../api/live";
import { useViewer } from "../api/viewer";
import { isTroubled } from "../deployment/state";
import { Badge, statusTones, Tags } from "../ui/Badge";
import { Bars } from "../ui/Chart";
import { Code } from "../ui/Code";
import { count, sum } from "../ui/format";
import { ErrorNotice } from "../ui/Notice";
import { Pager, usePage, useSetParam } from "../ui/Pager";
import { Time } from "../ui/Time";
import { useDebounced } from "../ui/useDebounced";

const statuses = Object.keys(statusTones) as DeploymentStatus[];

const orders: ({ id: string; label: string } & DeploymentOrder)[] = [
  { id: "", label: "Newest first", field: "CREATED_AT", direction: "DESC" },
  { id: "updated", label: "Last changed", field: "UPDATED_AT", direction: "DESC" },
  { id: "name", label: "By name", field: "NAME", direction: "ASC" },
];

export function ListPage() {
  const { canWrite, projects } = useViewer();
  const [params] = useSearchParams();
  const setParam = useSetParam({ replace: true });
  const typed = params.get("q") ?? "";
  const search = useDebounced(typed.trim(), 200);
  const status = statuses.find((status) => status === params.get("status"));
  const project = projects.find(({ name }) => name === params.get("project"));
  const order = orders.find(({ id }) => id === params.get("sort"));

  const matches = { iContains: search };
  const filter: DeploymentFilter = {
    OR: search ? [{ name: matches }, { model: matches }, { tags: matches }] : undefined,
    status: status && { equals: status },
    projectId: project && { equals: project.id },
  };
  const { data, error, stale } = useLiveQuery(DeploymentsDocument, {
    filter,
    orderBy: order && [{ field: order.field, direction: order.direction }],
    from: useUsageStart(120, 30),
    ...usePage(),
  });
  const deployments = data?.deployments;
  const filtered = Boolean(typed || search || status || project);

  return (
    <>
      <title>Deployments · Infergate</title>
      <div className="heading">
        <h1>Deployments</h1>
        {canWrite && (
          <Link href="/deploy" className="button primary">
            Deploy a model
          </Link>
        )}
      </div>
      <search className="filters">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search names, models and tags"
          value={typed}
          onChange={(event) => setParam("q", event.target.value)}
        />
        <select aria-label="Status" value={status ?? ""} onChange={(event) => setParam("status", event.target.value)}>
          <option value="">Any status</option>
          {statuses.map((status) => (
            <option key={status}>{status}</option>
          ))}
        </select>
        {projects.length > 1 && (
          <select
            aria-label="Project"
            value={project?.name ?? ""}
            onChange={(event) => setParam("project", event.target.value)}
          >
            <option value="">All projects</option>
            {projects.map(({ id, name }) => (
              <option key={id} value={name}>
                {name}
              </option>
            ))}
          </select>
        )}
        <select aria-label="Order" value={order?.id ?? ""} onChange={(event) => setParam("sort", event.target.value)}>
          {orders.map(({ id, label }) => (
            <option key={id} value={id}>
              {label}
            </option>
          ))}
        </select>
      </search>
      <ErrorNotice error={error} />
      {deployments?.totalCount === 0 && (filtered ? <NoMatch /> : !stale && <FirstSteps />)}
      {deployments && deployments.totalCount > 0 && (
        <table className="card">
          <thead>
            <tr>
              <th>Name</th>
              <th>Status</th>
              <th>Replicas</th>
              <th>Requests, last hour</th>
              <th>Created</th>
            </tr>
          </thead>
          <tbody>
            {deployments.nodes.map((deployment) => (
              <Row key={deployment.id} deployment={deployment} showProject={projects.length > 1} />
            ))}
          </tbody>
        </table>
      )}
      <Pager connection={deployments} noun="deployment" />
    </>
  );
}

function Row({ deployment: d, showProject }: { deployment: DeploymentRowFragment; showProject: boolean }) {
  const requests = d.usage?.map((point) => point.requests) ?? [];
  const about = [showProject && d.projectName, d.latestRevision?.model, d.latestRevision?.runtimeVariant?.name];
  return (
    <tr>
      <td className="lead">
        <Link href={`/deployments/${d.id}`} className="name">
          {d.name}
        </Link>{" "}
        <Tags tags={d.tags} />
        <small className="muted">{about.filter(Boolean).join(" · ")}</small>
        {isTroubled(d) && <small className={`clipped ${statusTones[d.status]}`}>{d.statusMessage}</small>}
      </td>
      <td data-label="Status">
        <Badge tone={statusTones[d.status]}>{d.status}</Badge>
      </td>
      <td data-label="Replicas">
        {d.replicaState.running} / {d.replicaCount + (d.prefillReplicaCount ?? 0)}
        {d.replicaState.failing > 0 && <small className="bad">{d.replicaState.failing} failing</small>}
      </td>
      <td data-label="Last hour">
        <span className="spark">
          <Bars values={requests} parts={d.usage?.map((point) => point.errors)} />
          {count(sum(requests))}
        </span>
      </td>
      <td className="muted optional">
        <Time value={d.createdAt} />
      </td>
    </tr>
  );
}

function NoMatch() {
  return (
    <p className="card empty">
      No deployment matches. <Link href="/">Clear the filters</Link>
    </p>
  );
}

function FirstSteps() {
  const { canWrite, canWriteRevision } = useViewer();
  return (
    <section className="card empty">
      <h2>Nothing is deployed yet</h2>
      {!canWrite && <p>Deployments appear here as soon as a MEMBER or an ADMIN makes them.</p>}
      {canWrite && !canWriteRevision("default") && (
        <p>Choose “Deploy a model”, and one of the presets that an ADMIN has made.</p>
      )}
      {canWriteRevision("default") && (
        <>
          <p>A model's name is all it takes, here or in a terminal.</p>
          <Code>infergate deploy Qwen/Qwen3-8B</Code>
          <p>
            No GPU at hand? <Link href="/deploy?engine=simulator">Deploy the simulator</Link>, which downloads nothing.
          </p>
        </>
      )}
    </section>
  );
}
