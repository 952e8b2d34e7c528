import { type MouseEvent, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { readError } from "../api/errors";
import { Form, OtherProblems, useSubmit } from "./Form";
import { toast, Warnings } from "./Notice";
import type { Values } from "./Values";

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
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={onClose}
      closedby={busy ? "none" : "closerequest"}
      onCancel={(event) => busy && event.preventDefault()}
    >
      <Form failure={failure} onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <OtherProblems />
        <Warnings warnings={warnings} />
        <footer>
          {/* What has been sent cannot be called back. */}
          <button type="button" aria-disabled={busy} onClick={() => busy || dialog.current?.close()}>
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
  const button = useRef<HTMLButtonElement>(null);
  // A button often goes with what it removed, and would take the focus with it.
  useLayoutEffect(() => {
    const own = button.current;
    return () => {
      if (own?.parentElement?.contains(document.activeElement)) {
        queueMicrotask(() => own.isConnected || document.querySelector("main")?.focus({ preventScroll: true }));
      }
    };
  }, []);
  return (
    <>
      <button
        ref={button}
        type="button"
        className={dialog.danger ? "danger" : undefined}
        onClick={({ detail: clicks }) => clicks > 1 || setOpen(true)}
      >
        {label}
      </button>
      {open && <Dialog {...dialog} confirm={confirm} onClose={() => setOpen(false)} />}
    </>
  );
}

/** A button that acts at once. */
export function ActionButton({
  label,
  action,
  secondary,
}: {
  label: string;
  action: () => Promise<unknown>;
  secondary?: boolean;
}) {
  const [busy, setBusy] = useState(false);
  async function act({ detail: clicks }: MouseEvent) {
    // The second click of a double one may come after the first is done.
    if (busy || clicks > 1) return;
    setBusy(true);
    await action().catch((error) => toast(readError(error).message));
    setBusy(false);
  }
  return (
    <button type="button" className={secondary ? undefined : "primary"} aria-disabled={busy} onClick={act}>
      {label}
    </button>
  );
}

/** A button that asks before it deletes something. Its children say what follows. */
export function DeleteButton({
  label = "Delete",
  name,
  action,
  children,
}: {
  label?: string;
  name: string;
  action: () => Promise<unknown>;
  children: string;
}) {
  return (
    <DialogButton label={label} title={`${label} ${name}?`} danger onConfirm={action}>
      <p>{children}</p>
    </DialogButton>
  );
}
