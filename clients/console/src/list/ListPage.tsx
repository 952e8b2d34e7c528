import { useEffect } from "react";
import { Link } from "wouter";
import {
  type DeploymentFilter,
  type DeploymentOrder,
  type DeploymentRowFragment,
  type DeploymentStatus,
  DeploymentsDocument,
} from "../api/generated";
import { useKept } from "../api/kept";
import { useLiveQuery, useUsageStart } from "../api/live";
import { useViewer } from "../api/viewer";
import { isTroubled } from "../deployment/state";
import { Badge, statusTones, Tags } from "../ui/Badge";
import { Bars } from "../ui/Chart";
import { Code } from "../ui/Code";
import { ProjectFilter, Search, Select, useParam, useProjectId, useSearchText } from "../ui/Filters";
import { count, sum } from "../ui/format";
import { Page } from "../ui/Page";
import { usePage } from "../ui/Pager";
import { type Column, Empty, List } from "../ui/Table";
import { Time } from "../ui/Time";
import { plain } from "../ui/wording";

const statuses = Object.keys(statusTones) as DeploymentStatus[];

const orders: ({ id: string; label: string } & DeploymentOrder)[] = [
  { id: "", label: "Newest first", field: "CREATED_AT", direction: "DESC" },
  { id: "updated", label: "Last changed", field: "UPDATED_AT", direction: "DESC" },
  { id: "name", label: "By name", field: "NAME_IGNORING_CASE", direction: "ASC" },
];

/** The list as it was last seen, with its filters and its page. */
export const useListHref = () => useKept("list", "/deployments");

export function ListPage() {
  const { projects } = useViewer();
  const [search, projectId, statusName, orderName] = [
    useSearchText(),
    useProjectId(),
    useParam("status"),
    useParam("sort"),
  ];
  const status = statuses.find((status) => status === statusName);
  const order = orders.find(({ id }) => id === orderName);
  const [, setHref] = useListHref();
  useEffect(() => setHref(`/deployments${location.search}`));

  const matches = { iContains: search };
  const filter: DeploymentFilter = {
    OR: search ? [{ name: matches }, { model: matches }, { engine: matches }, { tags: matches }] : undefined,
    status: status && { equals: status },
    projectId: projectId ? { equals: projectId } : undefined,
  };
  const { data, error, stale } = useLiveQuery(DeploymentsDocument, {
    filter,
    orderBy: order && [{ field: order.field, direction: order.direction }],
    from: useUsageStart(120, 30),
    ...usePage(),
  });
  const noMatch = (
    <Empty>
      No deployment matches. <Link href="/deployments">Clear the filters</Link>
    </Empty>
  );

  return (
    <Page title="Deployments" actions={<DeployLink />}>
      <search className="filters">
        <Search placeholder="Search names, models, engines and tags" />
        <Select
          label="Status"
          name="status"
          options={[["", "Any status"], ...statuses.map((s): [string, string] => [s, s])]}
        />
        <ProjectFilter />
        <Select label="Order" name="sort" options={orders.map(({ id, label }) => [id, label])} />
      </search>
      <List
        connection={data?.deployments}
        error={error}
        noun="deployment"
        empty={search || status || projectId ? noMatch : !stale && <FirstSteps />}
        columns={[["Name", (d) => <Name deployment={d} showProject={projects.length > 1} />], ...columns]}
      />
    </Page>
  );
}

export function DeployLink() {
  return (
    useViewer().canWrite && (
      <Link href="/deploy" className="button primary">
        Deploy a model
      </Link>
    )
  );
}

function Name({ deployment: d, showProject }: { deployment: DeploymentRowFragment; showProject: boolean }) {
  const about = [showProject && d.projectName, d.latestRevision?.model, d.latestRevision?.runtimeVariant?.name];
  return (
    <>
      <Link href={`/deployments/${d.id}`} className="name">
        {d.name}
      </Link>{" "}
      <Tags tags={d.tags} />
      <small className="muted">{about.filter(Boolean).join(" · ")}</small>
      {isTroubled(d) && <small className={`clipped ${statusTones[d.status]}`}>{plain(d.statusMessage ?? "")}</small>}
    </>
  );
}

const columns: Column<DeploymentRowFragment>[] = [
  ["Status", (d) => <Badge tone={statusTones[d.status]}>{d.status}</Badge>],
  [
    "Replicas",
    (d) => (
      <>
        {d.replicaState.running} / {d.replicaCount + (d.prefillReplicaCount ?? 0)}
        {d.replicaState.failing > 0 && <small className="bad">{d.replicaState.failing} failing</small>}
      </>
    ),
  ],
  [
    "Requests, last hour",
    ({ usage }) => {
      const requests = usage?.map((point) => point.requests) ?? [];
      return (
        <span className="spark">
          <Bars values={requests} parts={usage?.map((point) => point.errors)} />
          {count(sum(requests))}
        </span>
      );
    },
  ],
  ["Created", (d) => <Time value={d.createdAt} />],
];

export function FirstSteps() {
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
