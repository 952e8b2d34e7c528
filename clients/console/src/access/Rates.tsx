// The limits that keys and access tokens share.
import { Field } from "../ui/Form";
import { plural } from "../ui/format";
import type { Values } from "../ui/Values";

type Rates = Record<"requestsPerMinute" | "tokensPerMinute" | "maxConcurrency", number | null>;

export function describeRates({ requestsPerMinute, tokensPerMinute, maxConcurrency }: Rates) {
  return [
    requestsPerMinute && `${plural(requestsPerMinute, "request")} a minute`,
    tokensPerMinute && `${plural(tokensPerMinute, "token")} a minute`,
    maxConcurrency && `${maxConcurrency} at once`,
  ];
}

export function RateFields({ rates }: { rates?: Rates }) {
  const field = (label: string, name: keyof Rates) => (
    <Field label={label} name={name} type="number" placeholder="No limit" defaultValue={rates?.[name] ?? ""} />
  );
  return (
    <>
      {field("Requests a minute", "requestsPerMinute")}
      {field("Tokens a minute", "tokensPerMinute")}
      {field("Requests at once", "maxConcurrency")}
    </>
  );
}

export function readRates(form: Values): Rates {
  const read = (name: keyof Rates) => form.number(name) ?? null;
  return {
    requestsPerMinute: read("requestsPerMinute"),
    tokensPerMinute: read("tokensPerMinute"),
    maxConcurrency: read("maxConcurrency"),
  };
}
