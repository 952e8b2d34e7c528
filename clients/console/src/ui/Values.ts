import { InputError } from "../api/errors";

/** What was entered in a form. A blank field is undefined, which leaves it out of the request. */
export class Values extends FormData {
  text(name: string): string | undefined {
    return this.get(name)?.toString().trim() || undefined;
  }

  number(name: string): number | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : Number(text);
  }

  /** A percentage, as a fraction. */
  share(name: string): number | undefined {
    const percent = this.number(name);
    return percent === undefined ? undefined : Number((percent / 100).toPrecision(12));
  }

  list(name: string, separator: RegExp = /\r?\n/): string[] | undefined {
    const items = this.text(name)?.split(separator);
    return items?.map((item) => item.trim()).filter(Boolean);
  }

  json(name: string): unknown {
    try {
      return JSON.parse(this.text(name) ?? "null") ?? undefined;
    } catch (error) {
      throw new InputError(name, `is not JSON: ${(error as Error).message}`);
    }
  }

  /** The path of each item of a list whose fields are named as in `steps[0].ratio`. */
  rows(list: string): string[] {
    const items = [...this.keys()].filter((name) => name.startsWith(`${list}[`));
    return [...new Set(items.map((name) => name.slice(0, name.indexOf("]", list.length) + 1)))];
  }
}

/** Reads a form, or throws what the browser's own checks find, so that it shows as the API's problems do. */
export function readForm(form: HTMLFormElement): Values {
  const field = form.querySelector<HTMLInputElement>(":invalid[name]");
  if (field) throw new InputError(field.name, problemOf(field));
  return new Values(form);
}

function problemOf({ validity, min, max }: HTMLInputElement): string {
  if (validity.badInput) return "is not a number";
  if (validity.valueMissing) return "is needed";
  if (validity.rangeUnderflow) return `must be at least ${min}`;
  if (validity.rangeOverflow) return `must be at most ${max}`;
  return validity.stepMismatch ? "must be a whole number" : "is not valid";
}
