import { type ReactNode, useState } from "react";

interface Props {
  /** What one row is, as in "step". */
  noun: string;
  initial: number;
  least?: number;
  children: (index: number) => ReactNode;
}

/** Fields for each item of a list. `Values.rows` finds them again. */
export function Rows({ noun, initial, least = 0, children }: Props) {
  const [count, setCount] = useState(Math.max(initial, least));
  return (
    <>
      {[...Array(count).keys()].map((index) => (
        <div key={index} className="fields row">
          {children(index)}
        </div>
      ))}
      <div className="actions">
        <button type="button" onClick={() => setCount(count + 1)}>
          Add a {noun}
        </button>
        <button type="button" aria-disabled={count === least} onClick={() => setCount(Math.max(least, count - 1))}>
          Remove the last
        </button>
      </div>
    </>
  );
}
