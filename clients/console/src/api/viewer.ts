import { createContext, use } from "react";
import type { ViewerQuery } from "./generated";

export type Viewer = ViewerQuery["viewer"] & {
  key: string;
  groups: ViewerQuery["resourceGroups"];
};

export const ViewerContext = createContext<Viewer | null>(null);

/** Who is signed in, and what to offer them. The server is what enforces it. */
export function useViewer() {
  const viewer = use(ViewerContext);
  if (!viewer) throw new Error("useViewer needs a ViewerContext above it");
  const isAdmin = viewer.role === "ADMIN" && !viewer.planOnly;
  const isMember = viewer.role === "MEMBER" && !viewer.planOnly;
  return {
    ...viewer,
    isAdmin,
    canWrite: isAdmin || isMember,
    /** A revision on a local group runs unconfined on the server's machine, so only an ADMIN writes one. */
    canWriteRevision: (group: string | null): boolean =>
      isAdmin || (isMember && viewer.groups.some(({ name, platform }) => name === group && platform !== "LOCAL")),
  };
}
