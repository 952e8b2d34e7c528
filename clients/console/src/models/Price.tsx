// Who may call a model, and at what price.
import { InputError } from "../api/errors";
import type { PriceFragment, PriceInput } from "../api/generated";
import { Field } from "../ui/Form";
import { cost } from "../ui/format";
import type { Values } from "../ui/Values";

export function describePrice(price: PriceFragment | null): string {
  return price ? `${cost(price.input)} in and ${cost(price.output)} out, for a million tokens` : "Free";
}

const amount = { type: "number", min: 0, step: "any" };

export function PriceFields({ at, price }: { at: string; price?: PriceFragment | null }) {
  return (
    <>
      <Field
        label="Price of a million tokens in"
        name={`${at}.input`}
        {...amount}
        placeholder="Free"
        defaultValue={price?.input}
      />
      <Field
        label="Price of a million tokens out"
        name={`${at}.output`}
        {...amount}
        placeholder="Free"
        defaultValue={price?.output}
      />
      <Field
        label="Price of a million cached ones"
        name={`${at}.cachedInput`}
        {...amount}
        placeholder="As the others"
        defaultValue={price?.cachedInput === price?.input ? "" : price?.cachedInput}
      />
    </>
  );
}

export function readPrice(form: Values, at: string): PriceInput | undefined {
  const [input, output, cachedInput] = ["input", "output", "cachedInput"].map((name) => form.text(`${at}.${name}`));
  if (input && output) return { input, output, cachedInput };
  if (input || output || cachedInput)
    throw new InputError(`${at}.${input ? "output" : "input"}`, "is needed too; it may be 0");
  return undefined;
}

export function SharingField({ name, projects }: { name: string; projects?: string }) {
  return (
    <Field
      label="Share with"
      name={name}
      hint="Projects that may call it, with commas between them."
      defaultValue={projects}
    />
  );
}
