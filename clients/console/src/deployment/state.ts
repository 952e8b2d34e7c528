// What the state of a deployment or a replica means for the page.
import type { DeploymentFragment, ReplicaFragment } from "../api/generated";
import { useViewer } from "../api/viewer";
import type { Tone } from "../ui/Badge";

export interface DeploymentProps {
  deployment: DeploymentFragment;
}

function isDeleted({ status }: DeploymentFragment): boolean {
  return status === "DESTROYING" || status === "DESTROYED";
}

export function isStopped({ status }: DeploymentFragment): boolean {
  return status === "STOPPING" || status === "STOPPED";
}

export function isTroubled({ status }: Pick<DeploymentFragment, "status">): boolean {
  return status === "FAILED" || status === "DEGRADED";
}

/** What the viewer may do to a deployment. KServe rolls out the engines of one that is linked to it. */
export function useRights(deployment: DeploymentFragment): { change: boolean; roll: boolean } {
  const change = useViewer().canWrite && !isDeleted(deployment);
  return { change, roll: change && !deployment.sourceRef };
}

/** One word for a replica's lifecycle, health and traffic switch. */
export function replicaState({ status, healthStatus, trafficStatus, ejectedUntil }: ReplicaFragment): {
  label: string;
  tone: Tone;
} {
  if (status === "TERMINATED") return { label: "Ended", tone: "off" };
  if (status === "TERMINATING") return { label: "Draining", tone: "warn" };
  if (status === "FAILED_TO_START") return { label: "Failed", tone: "bad" };
  if (status === "PROVISIONING") return { label: "Starting", tone: "busy" };
  if (healthStatus === "UNHEALTHY") return { label: "Unhealthy", tone: "bad" };
  if (healthStatus === "NOT_CHECKED") return { label: "Starting", tone: "busy" };
  if (ejectedUntil) return { label: "Passed over", tone: "warn" };
  if (trafficStatus === "INACTIVE") return { label: "Switched off", tone: "off" };
  return { label: "Healthy", tone: "good" };
}
