import { useState } from "react";
import { ActivityDocument, TrafficDocument, type UsageFragment } from "../api/generated";
import { useLiveQuery, usePolledQuery, useUsageStart } from "../api/live";
import { Chart } from "../ui/Chart";
import { Choice } from "../ui/Choice";
import { count, duration } from "../ui/format";
import { ErrorNotice } from "../ui/Notice";
import type { DeploymentProps } from "./state";

const spans = {
  "30 min": { stepSeconds: 60, steps: 30 },
  "6 hours": { stepSeconds: 600, steps: 36 },
  Day: { stepSeconds: 1800, steps: 48 },
  Week: { stepSeconds: 14_400, steps: 42 },
};
type Span = keyof typeof spans;

export function Traffic({ deployment: { id } }: DeploymentProps) {
  const [span, setSpan] = useState<Span>("30 min");
  const { stepSeconds, steps: length } = spans[span];
  const { data, error } = useLiveQuery(
    TrafficDocument,
    { id, stepSeconds, from: useUsageStart(stepSeconds, length) },
    id,
  );
  const now = usePolledQuery(ActivityDocument, { id }, 2).data?.deploymentActivity;
  const chart = (read: (point: UsageFragment) => { value: number | null; part: number | null; note: string }) => {
    const whole = data?.deployment?.whole?.[0];
    return {
      whole: whole && read(whole),
      steps: data?.deployment?.steps?.map((point) => ({ start: point.start, ...read(point) })) ?? [],
    };
  };

  return (
    <section aria-label="Traffic" className="stack">
      <header>
        <div className="title">
          <h2>Traffic</h2>
          {now && (
            <span className="muted">
              Now: {now.running} running, {now.queued} queued{now.held > 0 && `, ${now.held} waiting for a replica`}
            </span>
          )}
        </div>
        <Choice label="Span" options={Object.keys(spans) as Span[]} value={span} onChange={setSpan} />
      </header>
      <ErrorNotice error={error} />
      <div className="charts">
        <Chart
          title="Requests"
          format={count}
          alarming
          {...chart(({ requests, errors }) => ({ value: requests, part: errors, note: `${count(errors)} failed` }))}
        />
        <Chart
          title="Tokens"
          format={count}
          {...chart(({ promptTokens, completionTokens }) => ({
            value: promptTokens + completionTokens,
            part: completionTokens,
            note: `${count(completionTokens)} generated`,
          }))}
        />
        <Chart
          title="Time to first token, p95"
          format={duration}
          {...chart(({ ttftP50Seconds: median, ttftP95Seconds }) => ({
            value: ttftP95Seconds,
            part: median,
            note: median === null ? "nothing measured" : `${duration(median)} median`,
          }))}
        />
      </div>
    </section>
  );
}
