import type { BudgetFragment, BudgetInput, BudgetPeriod } from "../api/generated";
import { Field } from "../ui/Form";
import { cost, count } from "../ui/format";
import { Meter } from "../ui/Meter";
import type { Values } from "../ui/Values";

const periods: Record<BudgetPeriod, string> = { MONTH: "this month", WEEK: "this week", DAY: "today" };

/** The share that is spent, in money or in tokens, whichever is more. */
export function spentShare({ maxCost, maxTokens, spentCost, spentTokens }: BudgetFragment): number {
  const share = (spent: number, most: number | string | null) =>
    most === null ? 0 : Number(most) === 0 ? 1 : spent / Number(most);
  return Math.max(share(Number(spentCost), maxCost), share(spentTokens, maxTokens));
}

export function Spend({ budget }: { budget: BudgetFragment | null }) {
  if (!budget) return <span className="muted">No budget</span>;
  const parts = [
    budget.maxCost !== null && `${cost(budget.spentCost)} of ${cost(budget.maxCost)}`,
    budget.maxTokens !== null && `${count(budget.spentTokens)} of ${count(budget.maxTokens)} tokens`,
  ];
  return (
    <Meter
      label="Budget spent"
      share={spentShare(budget)}
    >{`${parts.filter(Boolean).join(", ")} ${periods[budget.period]}`}</Meter>
  );
}

export function BudgetFields({ budget }: { budget?: BudgetFragment | null }) {
  return (
    <>
      <Field
        label="Budget in money"
        name="budget.maxCost"
        type="number"
        min={0}
        step="any"
        placeholder="No limit"
        defaultValue={budget?.maxCost ?? ""}
      />
      <Field
        label="Budget in tokens"
        name="budget.maxTokens"
        type="number"
        min={0}
        max={Number.MAX_SAFE_INTEGER}
        placeholder="No limit"
        defaultValue={budget?.maxTokens ?? ""}
      />
      <Field as="select" label="It renews each" name="budget.period" defaultValue={budget?.period}>
        {Object.keys(periods).map((period) => (
          <option key={period} value={period}>
            {period.toLowerCase()}
          </option>
        ))}
      </Field>
    </>
  );
}

export function readBudget(form: Values): BudgetInput | null {
  const [maxCost, maxTokens] = [form.text("budget.maxCost"), form.number("budget.maxTokens")];
  return maxCost === undefined && maxTokens === undefined
    ? null
    : { period: form.text("budget.period") as BudgetPeriod, maxCost, maxTokens };
}
