import { type PointerEvent, useState } from "react";

/** A bar is `value` high, of which `part` is set apart. The note says what that part is. */
interface Reading {
  value: number | null;
  part: number | null;
  note: string;
}

interface Props {
  title: string;
  whole?: Reading;
  steps: (Reading & { start: string })[];
  format: (value: number) => string;
  /** Whether `part` is something that went wrong. */
  alarming?: boolean;
  /** Whether its steps are days, which begin at midnight UTC. */
  daily?: boolean;
}

const calendar = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const hours = new Intl.DateTimeFormat(undefined, { weekday: "short", hour: "numeric", minute: "2-digit" });

/** Bars over time. The pointer or the arrow keys read out a step. */
export function Chart({ title, whole, steps, format, alarming, daily }: Props) {
  const clock = daily ? calendar : hours;
  const [index, setIndex] = useState<number>();
  const step = index === undefined ? undefined : steps[index];
  const values = steps.map(({ value }) => value ?? 0);
  const peak = Math.max(0, ...values);
  const { value = null, note = "" } = step ?? whole ?? {};
  const reading = value === null ? "–" : format(value);
  const when = step ? ` · ${clock.format(new Date(step.start))}` : "";

  function point({ currentTarget, clientX }: PointerEvent) {
    const { left, width } = currentTarget.getBoundingClientRect();
    setIndex(Math.floor(((clientX - left) / width) * steps.length));
  }

  return (
    <figure className={`chart card ${alarming ? "alarming" : ""}`}>
      <figcaption>
        <h3>{title}</h3>
        <strong>{reading}</strong>
        <small className="legend muted">{note + when}</small>
      </figcaption>
      <div className="plot" onPointerMove={point} onPointerLeave={() => setIndex(undefined)}>
        <Bars values={values} parts={steps.map(({ part }) => part ?? 0)} marked={index} />
        <input
          type="range"
          aria-label={`${title}, by time`}
          aria-valuetext={`${reading}, ${note}${when}`}
          max={steps.length - 1}
          value={index ?? steps.length - 1}
          onChange={(event) => setIndex(event.target.valueAsNumber)}
          onFocus={() => setIndex(index ?? steps.length - 1)}
          onBlur={() => setIndex(undefined)}
        />
      </div>
      <small className="axis muted">
        <span>{steps[0] && clock.format(new Date(steps[0].start))}</span>
        <span>{peak > 0 && `peak ${format(peak)}`}</span>
        <span>{daily ? steps.length > 0 && clock.format(new Date(steps.at(-1)?.start ?? 0)) : "now"}</span>
      </small>
    </figure>
  );
}

export function Bars({ values, parts = [], marked }: { values: number[]; parts?: number[]; marked?: number }) {
  const peak = Math.max(0, ...values) || 1;
  const path = (heights: number[]) =>
    heights.map((h, x) => (h ? `M${x + 0.5} 1v${-Math.max(h / peak, 0.02)}` : "")).join("");
  return (
    <svg className="bars" viewBox={`0 0 ${values.length} 1`} preserveAspectRatio="none" aria-hidden="true">
      {marked !== undefined && <path className="marked" d={`M${marked + 0.5} 0v1`} />}
      <path className="whole" d={path(values)} />
      <path className="part" d={path(parts)} />
    </svg>
  );
}
