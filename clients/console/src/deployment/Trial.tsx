import {
  type DeploymentFragment,
  DisagreementsDocument,
  type FiguresFragment,
  LiveFiguresDocument,
  type TrialVerdict,
} from "../api/generated";
import { usePolledQuery } from "../api/live";
import { useViewer } from "../api/viewer";
import { Badge, type Tone } from "../ui/Badge";
import { Code } from "../ui/Code";
import { count, duration, percent, words } from "../ui/format";
import { Meter } from "../ui/Meter";
import { ErrorNotice } from "../ui/Notice";
import { plain } from "../ui/wording";
import type { DeploymentProps } from "./state";

type Rollout = NonNullable<DeploymentFragment["rollout"]>;

const tones: Record<TrialVerdict, Tone> = { RUNNING: "busy", PASSED: "good", FAILED: "bad", INCONCLUSIVE: "warn" };

const sideNames = ({ from, to }: Rollout) =>
  [from, to].map((side, i) => `${i ? "New" : "Old"}: revision ${side?.revisionNumber ?? "gone"}`);

export function Trial({ deployment: { id, rollout } }: DeploymentProps) {
  const { canWrite } = useViewer();
  const trial = rollout?.trial;
  if (!trial) return null;
  const { verdict, requests, agreement, settings } = trial;
  return (
    <section className="card" aria-label="Trial">
      <div className="title">
        <h2>Trial</h2>
        <Badge tone={tones[verdict]}>{words(verdict)}</Badge>
        {agreement !== null && (
          <span className="muted">
            {percent(agreement)} of answers agree, and {percent(settings.minAgreement)} must
          </span>
        )}
      </div>
      {verdict === "RUNNING" ? (
        <Meter
          label="Requests compared"
          share={requests / settings.requests}
          calm
        >{`${requests} of ${settings.requests} requests compared`}</Meter>
      ) : (
        trial.message && <p className="message">{plain(trial.message)}</p>
      )}
      {trial.current && trial.candidate && (
        <Comparison caption="The trial's requests" rollout={rollout} from={trial.current} to={trial.candidate} />
      )}
      {canWrite && requests > 0 && <Disagreements key={rollout.id + verdict} id={id} rollout={rollout} />}
    </section>
  );
}

const figures: [label: string, keyof FiguresFragment, (value: number) => string][] = [
  ["Requests", "requests", count],
  ["Errors", "errorRate", percent],
  ["First token, p95", "ttftP95Seconds", duration],
  ["Each further token, p95", "tokenTimeP95Seconds", duration],
];

/** Requests are no change of the deployment, so its subscription does not bring these. */
export function LiveFigures({ id, rollout }: { id: string; rollout: Rollout }) {
  const { fromFigures: from, toFigures: to } =
    usePolledQuery(LiveFiguresDocument, { id }, 3).data?.deployment?.rollout ?? {};
  if (!from || !to || from.requests + to.requests === 0) return null;
  return <Comparison caption="Live requests in this rollout" rollout={rollout} from={from} to={to} />;
}

function Comparison({
  caption,
  rollout,
  from,
  to,
}: {
  caption: string;
  rollout: Rollout;
  from: FiguresFragment;
  to: FiguresFragment;
}) {
  return (
    <table className="figures">
      <caption>{caption}</caption>
      <thead>
        <tr>
          <td />
          {sideNames(rollout).map((name) => (
            <th key={name} scope="col">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {figures.map(([label, name, format]) => {
          const show = (side: FiguresFragment) => (side[name] === null ? "–" : format(side[name]));
          return (
            <tr key={name}>
              <th scope="row">{label}</th>
              <td>{show(from)}</td>
              <td>{show(to)}</td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function Disagreements({ id, rollout }: { id: string; rollout: Rollout }) {
  const { data, error } = usePolledQuery(DisagreementsDocument, { id }, 10);
  const [oldName, newName] = sideNames(rollout);
  return (
    <>
      <ErrorNotice error={error} />
      {data?.deployment?.rollout?.trial?.disagreements?.map(({ request, current, candidate, reason }, i) => (
        <details key={request + candidate} open={i === 0}>
          <summary>{reason}</summary>
          <div className="sides">
            <div>
              <h3>Request</h3>
              <Code>{request}</Code>
            </div>
            <div>
              <h3>{oldName}</h3>
              <Code>{current}</Code>
            </div>
            <div>
              <h3>{newName}</h3>
              <Code>{candidate}</Code>
            </div>
          </div>
        </details>
      ))}
    </>
  );
}
