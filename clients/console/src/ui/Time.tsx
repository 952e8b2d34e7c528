import { useMinute } from "../api/live";
import { ago } from "./format";

export function Time({ value }: { value: string }) {
  const date = new Date(value);
  return (
    <time dateTime={value} title={date.toLocaleString()}>
      {ago(date.getTime(), Math.max(useMinute(), Date.now()))}
    </time>
  );
}
