import { Link } from "wouter";
import { Spend, spentShare } from "../access/Budget";
import { SlotUse } from "../access/Projects";
import { HoldingsDocument, type HoldingsQuery, HomeDocument, type HomeQuery } from "../api/generated";
import { useMinute, usePolledQuery } from "../api/live";
import { DeployLink, FirstSteps } from "../list/ListPage";
import { Badge, statusTones } from "../ui/Badge";
import { Facts } from "../ui/Facts";
import { plural } from "../ui/format";
import { ErrorNotice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Empty, Lead, Table } from "../ui/Table";
import { plain } from "../ui/wording";
import { DailyCharts, lastDays } from "../usage/DailyCharts";

const shown = 8;

export function HomePage() {
  const { data, error } = usePolledQuery(HomeDocument, {}, 3);
  const holdings = usePolledQuery(HoldingsDocument, {}, 10);
  const days = lastDays(14, useMinute());
  return (
    <Page title="Home" actions={<DeployLink />}>
      <ErrorNotice error={error ?? holdings.error} />
      {data && (data.all.totalCount === 0 ? <FirstSteps /> : <Attention data={data} />)}
      <h2>The last 14 days</h2>
      <DailyCharts days={days} />
      {holdings.data && (
        <div className="columns">
          <Budgets projects={holdings.data.projects.nodes} />
          <Devices groups={holdings.data.resourceGroups} />
        </div>
      )}
    </Page>
  );
}

function Attention({ data: { all, troubled, rolling } }: { data: HomeQuery }) {
  const rows = [...troubled.nodes, ...rolling.nodes];
  const more = troubled.totalCount + rolling.totalCount - rows.length;
  return (
    <section className="stack" aria-label="Needs attention">
      <h2>Needs attention</h2>
      {rows.length === 0 ? (
        <Empty>
          Nothing is failing or rolling out, of <Link href="/deployments">{plural(all.totalCount, "deployment")}</Link>.
        </Empty>
      ) : (
        <Table
          rows={rows}
          columns={[
            [
              "Deployment",
              (d) => (
                <Lead
                  name={
                    <Link href={`/deployments/${d.id}`} className="name">
                      {d.name}
                    </Link>
                  }
                  about={[d.projectName]}
                >
                  <small className="clipped muted">{plain(d.statusMessage ?? "")}</small>
                </Lead>
              ),
            ],
            [
              "Status",
              (d) =>
                d.status === "DEPLOYING" && d.rollout?.phase === "AWAITING_PROMOTION" ? (
                  <Badge tone="warn">Awaiting promotion</Badge>
                ) : (
                  <Badge tone={statusTones[d.status]}>{d.status}</Badge>
                ),
            ],
          ]}
        />
      )}
      {more > 0 && <Link href="/deployments">{plural(more, "more deployment")}, in the list</Link>}
    </section>
  );
}

function Budgets({ projects }: { projects: HoldingsQuery["projects"]["nodes"] }) {
  const fullest = projects
    .flatMap(({ name, budget }) => (budget ? [{ name, budget }] : []))
    .sort((a, b) => spentShare(b.budget) - spentShare(a.budget));
  return (
    <section className="card" aria-label="Budgets">
      <header>
        <h2>Budgets</h2>
        <Link href="/access">All projects</Link>
      </header>
      {fullest.length === 0 ? (
        <p className="muted">No project has a budget.</p>
      ) : (
        <Facts
          facts={fullest.slice(0, shown).map(({ name, budget }) => [name, <Spend key={name} budget={budget} />])}
        />
      )}
    </section>
  );
}

function Devices({ groups }: { groups: HoldingsQuery["resourceGroups"] }) {
  return (
    <section className="card" aria-label="Devices">
      <h2>Devices</h2>
      {groups.map(({ name, capacity, capacityMessage }) => {
        const devices = capacity.filter(({ resourceType }) => resourceType !== "cpu" && resourceType !== "mem");
        return (
          <div key={name}>
            {groups.length > 1 && <h3>{name}</h3>}
            {(capacityMessage || devices.length === 0) && (
              <p className="muted">
                {plain(capacityMessage ?? "No accelerator is known here, so models run on the CPU.")}
              </p>
            )}
            {devices.map((slot) => (
              <div key={slot.resourceType}>
                <SlotUse slot={slot} calm />
                <Holders holders={slot.holders} />
              </div>
            ))}
          </div>
        );
      })}
    </section>
  );
}

function Holders({ holders }: { holders: HoldingsQuery["resourceGroups"][number]["capacity"][number]["holders"] }) {
  const first = holders
    .toSorted((a, b) => Number(b.waiting) - Number(a.waiting) || Number(b.used) - Number(a.used))
    .slice(0, shown);
  return (
    <ul>
      {first.map(({ deploymentId, name, used, waiting }) => (
        <li key={deploymentId}>
          {deploymentId ? <Link href={`/deployments/${deploymentId}`}>{name}</Link> : "Others"}{" "}
          <span className="muted">
            {[Number(used) > 0 && `holds ${used}`, Number(waiting) > 0 && `waits for ${waiting}`]
              .filter(Boolean)
              .join(", ")}
          </span>
        </li>
      ))}
      {holders.length > shown && <li className="muted">and {holders.length - shown} more</li>}
    </ul>
  );
}
