import { useViewer } from "../api/viewer";
import { useParam } from "./Filters";
import { Field, Options } from "./Form";

/** The project of something new. It starts as the one that the page is filtered by. */
export function ProjectField({ blank }: { blank?: string }) {
  const { projects } = useViewer();
  const filtered = useParam("project");
  return (
    <Field as="select" label="Project" name="projectId" defaultValue={filtered ?? (blank ? "" : "default")}>
      {blank && <option value="">{blank}</option>}
      <Options of={projects} />
    </Field>
  );
}
