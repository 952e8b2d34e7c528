import type { DeploymentStatus } from "../api/generated";

export type Tone = "good" | "busy" | "warn" | "bad" | "off";

export const statusTones: Record<DeploymentStatus, Tone> = {
  READY: "good",
  DEPLOYING: "busy",
  SCALING: "busy",
  DEGRADED: "warn",
  FAILED: "bad",
  PENDING: "off",
  IDLE: "off",
  STOPPING: "busy",
  STOPPED: "off",
  DESTROYING: "busy",
  DESTROYED: "off",
};

/** Without a tone, as for an enum's value that is newer than the console, it is grey. */
export function Badge({ tone = "off", children }: { tone?: Tone; children: string }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function Tags({ tags }: { tags: string[] }) {
  return tags.map((tag) => (
    <span key={tag} className="tag">
      {tag}
    </span>
  ));
}
