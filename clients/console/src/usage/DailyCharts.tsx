import { UsageReportDocument, type UsageRowFragment } from "../api/generated";
import { usePolledQuery } from "../api/live";
import { Chart } from "../ui/Chart";
import { cost, count, sum } from "../ui/format";
import { ErrorNotice } from "../ui/Notice";

export const day = 86_400_000;

/** Whole days in UTC, as budgets count them. */
export interface Days {
  from: number;
  to: number;
}

export function lastDays(days: number, now: number): Days {
  const to = (Math.floor(now / day) + 1) * day;
  return { from: to - days * day, to };
}

export const asVariables = ({ from, to }: Days) => ({
  from: new Date(from).toISOString(),
  to: new Date(to).toISOString(),
});

export function DailyCharts({ days, projectId }: { days: Days; projectId?: string }) {
  const { data, error } = usePolledQuery(
    UsageReportDocument,
    { ...asVariables(days), groupBy: ["DAY"], projectId },
    10,
  );
  const rows = data?.usageReport ?? [];
  const starts = Array.from({ length: (days.to - days.from) / day }, (_, i) => days.from + i * day);
  const chart = (
    value: (row: UsageRowFragment) => number,
    part: (row: UsageRowFragment) => number,
    note: (part: number) => string,
  ) => {
    const read = (some: UsageRowFragment[]) => ({
      value: sum(some.map(value)),
      part: sum(some.map(part)),
      note: note(sum(some.map(part))),
    });
    const steps = starts.map((start) => ({
      start: new Date(start).toISOString(),
      ...read(rows.filter((row) => Date.parse(row.day ?? "") === start)),
    }));
    return { daily: true, whole: data && read(rows), steps };
  };
  const spent = (row: UsageRowFragment) => Number(row.cost);
  return (
    <>
      <ErrorNotice error={error} />
      <div className="charts">
        <Chart
          title="Requests"
          format={count}
          alarming
          {...chart(
            (row) => row.requests,
            (row) => row.errors,
            (n) => `${count(n)} failed`,
          )}
        />
        <Chart
          title="Tokens"
          format={count}
          {...chart(
            (row) => row.promptTokens + row.completionTokens,
            (row) => row.completionTokens,
            (n) => `${count(n)} generated`,
          )}
        />
        <Chart title="Cost" format={cost} {...chart(spent, spent, () => "at the models' prices")} />
      </div>
    </>
  );
}
