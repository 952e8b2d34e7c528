import type { ReactNode } from "react";
import type { PageFragment } from "../api/generated";
import { ErrorNotice } from "./Notice";
import { Pager } from "./Pager";

/** A title, and the cell of a row. The first column takes the spare width, and one without a title has buttons. */
export type Column<Row> = [title: string, cell: (row: Row) => ReactNode];

export function Empty({ children }: { children: ReactNode }) {
  return <p className="card empty muted">{children}</p>;
}

export function Table<Row extends { id: string }>({ rows, columns }: { rows: Row[]; columns: Column<Row>[] }) {
  return (
    <table className="card">
      <thead>
        <tr>
          {columns.map(([title]) => (
            <th key={title}>{title || <span className="unseen">Actions</span>}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.id}>
            {columns.map(([title, cell], i) => (
              <td key={title} className={i === 0 ? "lead" : undefined} data-label={(i > 0 && title) || undefined}>
                {title ? cell(row) : <div className="actions">{cell(row)}</div>}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface ListProps<Row> {
  /** Undefined until it has come. */
  connection?: { nodes: Row[]; totalCount: number; pageInfo: PageFragment } | null;
  error?: unknown;
  noun: string;
  /** What to say if there is no row. Text is put in a card. */
  empty: ReactNode;
  columns: Column<Row>[];
}

/** One page of a connection, with its error, its empty state and its pager. */
export function List<Row extends { id: string }>({ connection, error, noun, empty, columns }: ListProps<Row>) {
  return (
    <>
      <ErrorNotice error={error} />
      {connection?.totalCount === 0 && (typeof empty === "string" ? <Empty>{empty}</Empty> : empty)}
      {connection && connection.totalCount > 0 && <Table rows={connection.nodes} columns={columns} />}
      <Pager connection={connection ?? undefined} noun={noun} />
    </>
  );
}

/** A row's first cell: its name, over what else tells it apart. */
export function Lead({ name, about = [], children }: { name: ReactNode; about?: ReactNode[]; children?: ReactNode }) {
  return (
    <>
      <span className="name">{name}</span>
      <small className="muted">{about.filter(Boolean).join(" · ")}</small>
      {children}
    </>
  );
}
