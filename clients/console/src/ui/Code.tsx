import { useRef, useState } from "react";

/** Text to copy. */
export function Code({ children }: { children: string }) {
  const code = useRef<HTMLElement>(null);
  const [outcome, setOutcome] = useState<string>();
  async function copy() {
    try {
      await navigator.clipboard.writeText(children);
      setOutcome("Copied");
    } catch {
      // A page that came by plain HTTP from another machine has no clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setOutcome("Selected");
    }
  }
  return (
    <div className="code">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it */}
      <pre tabIndex={0}>
        <code ref={code}>{children}</code>
      </pre>
      <button type="button" aria-live="polite" onClick={copy} onBlur={() => setOutcome(undefined)}>
        {outcome ?? "Copy"}
      </button>
    </div>
  );
}
