import type { ReactNode } from "react";
import { Link } from "wouter";

export function Page({ title, actions, children }: { title: string; actions?: ReactNode; children: ReactNode }) {
  return (
    <>
      <title>{`${title} · Infergate`}</title>
      <div className="heading">
        <h1>{title}</h1>
        {actions}
      </div>
      <div className="stack">{children}</div>
    </>
  );
}

export type Tab = [path: string, label: string, view: ReactNode];

/** Links to the views of one page, and then the view that the URL names, or else the first. */
export function Tabs({
  label,
  base,
  tabs,
  current,
  children,
}: {
  label: string;
  base: string;
  tabs: (Tab | false)[];
  current?: string;
  children?: ReactNode;
}) {
  const offered = tabs.filter((tab) => tab !== false);
  const shown = offered.find(([path]) => path === current) ?? offered[0];
  return (
    <div>
      <nav className="tabs" aria-label={label}>
        {offered.map(([path, label]) => (
          <Link key={path} href={path ? `${base}/${path}` : base} aria-current={path === shown?.[0] && "page"}>
            {label}
          </Link>
        ))}
      </nav>
      <div className="stack">
        {children}
        {shown?.[2]}
      </div>
    </div>
  );
}
