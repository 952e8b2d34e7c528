import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { readError } from "../api/errors";
import { Form, OtherProblems, useSubmit, type Values } from "./Form";
import { toast, Warnings } from "./Notice";

interface DialogProps {
  title: string;
  /** The words on the button that goes ahead. */
  confirm: string;
  danger?: boolean;
  /** Gets the codes of the blocking warnings that the last try was refused for, which the user has now seen. */
  onConfirm: (form: Values, acknowledgedWarnings: string[]) => Promise<unknown>;
  children: ReactNode;
}

/** A modal form. The browser's own dialog traps the focus, closes on Escape, and gives the focus back. */
export function Dialog({
  title,
  confirm,
  danger,
  onConfirm,
  onClose,
  children,
}: DialogProps & { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const { submit, busy, failure } = useSubmit(async (form): Promise<void> => {
    await onConfirm(form, failure?.warnings.map(({ code }) => code) ?? []);
    dialog.current?.close();
  });
  const warnings = failure?.warnings ?? [];

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <Form failure={failure} onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <OtherProblems />
        <Warnings warnings={warnings} />
        <footer>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" className={danger ? "primary danger" : "primary"} aria-disabled={busy}>
            {warnings.length ? `${confirm} anyway` : confirm}
          </button>
        </footer>
      </Form>
    </dialog>
  );
}

/** A button that asks first. */
export function DialogButton({
  label,
  confirm = label,
  ...dialog
}: Omit<DialogProps, "confirm"> & { label: string; confirm?: string }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" className={dialog.danger ? "danger" : undefined} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && <Dialog {...dialog} confirm={confirm} onClose={() => setOpen(false)} />}
    </>
  );
}

/** A button that acts at once. */
export function ActionButton({ label, action }: { label: string; action: () => Promise<unknown> }) {
  const [busy, setBusy] = useState(false);
  async function act() {
    if (busy) return;
    setBusy(true);
    await action().catch((error) => toast(readError(error).message));
    setBusy(false);
  }
  return (
    <button type="button" className="primary" aria-disabled={busy} onClick={act}>
      {label}
    </button>
  );
}
