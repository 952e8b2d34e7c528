import { makeVar } from "@apollo/client";
import { useReactiveVar } from "@apollo/client/react";
import { useEffect, useState } from "react";
import { useMinute } from "../api/live";
import { Badge } from "./Badge";
import { Checkbox } from "./Form";
import { ago } from "./format";

const exactVar = makeVar(false);

export function ExactTimes() {
  const exact = useReactiveVar(exactVar);
  return <Checkbox label="Show exact times" checked={exact} onChange={() => exactVar(!exact)} />;
}

export function Time({ value }: { value: string }) {
  const [date, now] = [new Date(value), Math.max(useMinute(), Date.now())];
  return (
    <time dateTime={value} title={date.toLocaleString()}>
      {useReactiveVar(exactVar) ? date.toLocaleString() : ago(date.getTime(), now)}
    </time>
  );
}

export function Expiry({ value }: { value: string | null }) {
  const left = (value ? Date.parse(value) : Number.POSITIVE_INFINITY) - Math.max(useMinute(), Date.now());
  const [, renderAgain] = useState(0);
  useEffect(() => {
    if (left <= 0 || left > 120_000) return;
    const timer = setTimeout(() => renderAgain(Date.now()), left);
    return () => clearTimeout(timer);
  }, [left]);
  if (!value) return "Never";
  return left <= 0 ? <Badge>Expired</Badge> : left < 60_000 ? "In under a minute" : <Time value={value} />;
}
