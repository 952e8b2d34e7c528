import { useApolloClient, useReactiveVar } from "@apollo/client/react";
import { useEffect, useRef, useState } from "react";
import { bufferTime, filter } from "rxjs";
import { onlineVar } from "../api/client";
import { LogsDocument, type ReplicaRowFragment } from "../api/generated";
import { Badge } from "../ui/Badge";
import { Feed } from "../ui/Feed";
import { ErrorNotice } from "../ui/Notice";

const keptLines = 2000;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
// biome-ignore lint/suspicious/noControlCharactersInRegex: engines colour their output for terminals
const colours = /\x1b\[[\d;]*[A-Za-z]/g;

interface Line {
  number: number;
  /** Its exact time and its text, by which a line that comes again is known. */
  key: string;
  time: string;
  text: string;
}

/** Follows a replica's output. A stream ends with its program, so it is opened again when `run` changes. */
function useLogs(id: string, run: string) {
  const client = useApolloClient();
  const online = useReactiveVar(onlineVar);
  const [lines, setLines] = useState<Line[]>([]);
  const kept = useRef<Line[]>([]);
  const [state, setState] = useState<{ ended?: boolean; error?: unknown }>({});

  // biome-ignore lint/correctness/useExhaustiveDependencies: `run` is there to begin anew
  useEffect(() => {
    if (!online) return;
    // Every stream begins with the latest lines, which an earlier one may have brought. Those of an earlier run stay.
    const known = new Set(kept.current.map(({ key }) => key));
    setState({});
    const subscription = client
      .subscribe({ query: LogsDocument, variables: { id }, fetchPolicy: "no-cache" })
      .pipe(
        bufferTime(100),
        filter((results) => results.length > 0),
      )
      .subscribe({
        next(results) {
          for (const { data, error } of results) {
            if (error) setState({ error });
            if (!data) continue;
            const { time, text } = data.replicaLogs;
            const [key, number] = [time + text, (kept.current.at(-1)?.number ?? 0) + 1];
            if (!known.has(key))
              kept.current.push({ number, key, time: clock.format(new Date(time)), text: text.replace(colours, "") });
          }
          kept.current = kept.current.slice(-keptLines);
          setLines([...kept.current]);
        },
        complete: () => setState((state) => ({ ...state, ended: true })),
      });
    return () => subscription.unsubscribe();
  }, [client, id, run, online]);

  return { lines, error: state.error, following: online && !state.ended };
}

export function Logs({ replica }: { replica: ReplicaRowFragment }) {
  const { lines, error, following } = useLogs(
    replica.id,
    `${replica.status} ${replica.statusMessage} ${replica.restartCount}`,
  );
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    section.current?.scrollIntoView({ block: "nearest" });
  }, []);
  return (
    <section ref={section} className="card">
      <div className="title">
        <h2>Logs of {replica.name}</h2>
        <Badge tone={following ? "good" : "off"}>{following ? "Live" : "Not live"}</Badge>
      </div>
      <ErrorNotice error={error} />
      <Feed label="Logs" className="logs">
        {lines.map(({ number, time, text }) => (
          <p key={number}>
            <span className="muted">{time}</span> <span>{text}</span>
          </p>
        ))}
        {lines.length === 0 && <p className="muted">No output yet.</p>}
      </Feed>
    </section>
  );
}
