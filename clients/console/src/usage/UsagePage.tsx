import { type UsageDimension, UsageReportDocument, type UsageRowFragment } from "../api/generated";
import { useMinute, usePolledQuery } from "../api/live";
import { download, toCsv } from "../ui/download";
import { ProjectFilter, Select, useParam, useProjectId } from "../ui/Filters";
import { Checkbox } from "../ui/Form";
import { cost, count } from "../ui/format";
import { Page } from "../ui/Page";
import { usePageOf, useSetParam } from "../ui/Pager";
import { Lead, List } from "../ui/Table";
import { asVariables, DailyCharts, type Days, lastDays } from "./DailyCharts";

function month(now: number, offset: number): number {
  const date = new Date(now);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + offset);
}

const spans: [id: string, label: string, days: (now: number) => Days][] = [
  ["", "This month", (now) => ({ from: month(now, 0), to: lastDays(1, now).to })],
  ["last-month", "Last month", (now) => ({ from: month(now, -1), to: month(now, 0) })],
  ["7", "The last 7 days", (now) => lastDays(7, now)],
  ["90", "The last 90 days", (now) => lastDays(90, now)],
];

const dimensions: { id: UsageDimension; label: string; of: (row: UsageRowFragment) => string }[] = [
  { id: "PROJECT", label: "Project", of: (row) => row.project ?? "" },
  { id: "CREDENTIAL", label: "Key", of: (row) => row.credential ?? "" },
  { id: "MODEL", label: "Model", of: (row) => row.model ?? "" },
  { id: "DAY", label: "Day", of: (row) => row.day?.slice(0, 10) ?? "" },
];

const figures = ["requests", "errors", "promptTokens", "cachedTokens", "completionTokens", "cost"] as const;

export function UsagePage() {
  const [now, spanId, projectId, setParam] = [
    useMinute(),
    useParam("span") ?? "",
    useProjectId(),
    useSetParam({ replace: true }),
  ];
  const days = spans.find(([id]) => id === spanId)?.[2](now) ?? lastDays(7, now);
  const chosen = (useParam("by") ?? "PROJECT,MODEL").split(",");
  const by = dimensions.filter(({ id }) => chosen.includes(id));
  const groupBy = by.map(({ id }) => id);
  const { data, error } = usePolledQuery(UsageReportDocument, { ...asVariables(days), groupBy, projectId }, 10);
  const rows = data?.usageReport?.map((row, i) => ({ ...row, id: String(i) }));
  const toggle = (id: UsageDimension) =>
    setParam(
      "by",
      (groupBy.includes(id) ? groupBy.filter((other) => other !== id) : [...groupBy, id]).join(",") || "none",
    );
  const save = () => {
    const lines = (rows ?? []).map((row) => [...by.map(({ of }) => of(row)), ...figures.map((name) => row[name])]);
    download("usage.csv", toCsv([[...by.map(({ label }) => label.toLowerCase()), ...figures], ...lines]));
  };

  return (
    <Page title="Usage">
      <search className="filters">
        <Select label="Span" name="span" options={spans.map(([id, label]) => [id, label])} />
        <ProjectFilter />
      </search>
      <h2 className="unseen">By day</h2>
      <DailyCharts days={days} projectId={projectId} />
      <header>
        <div className="title">
          <h2>By</h2>
          {dimensions.map(({ id, label }) => (
            <Checkbox key={id} label={label} checked={groupBy.includes(id)} onChange={() => toggle(id)} />
          ))}
        </div>
        <button type="button" onClick={save}>
          Download CSV
        </button>
      </header>
      <List
        connection={usePageOf(rows)}
        error={error}
        noun="row"
        empty="No request was made in this time."
        columns={[
          [
            by.map(({ label }) => label).join(" · ") || "All",
            (row) => <Lead name={by.map(({ of }) => of(row) || "None").join(" · ") || "Everything"} />,
          ],
          ["Requests", (row) => count(row.requests)],
          ["Errors", (row) => count(row.errors)],
          ["Tokens in", (row) => count(row.promptTokens)],
          ["Tokens out", (row) => count(row.completionTokens)],
          ["Cost", (row) => cost(row.cost)],
        ]}
      />
    </Page>
  );
}
