import { useMutation } from "@apollo/client/react";
import { UpdateDeploymentDocument, type UpdateDeploymentInput } from "../api/generated";
import { toastWarnings } from "../ui/Notice";
import type { Values } from "../ui/Values";

/** Saves a form's edit of a deployment, against the form's Version. */
export function useUpdate({ id }: { id: string }) {
  const [update] = useMutation(UpdateDeploymentDocument);
  return async (
    form: Values,
    fields: Omit<UpdateDeploymentInput, "id">,
    acknowledgedWarnings: string[],
  ): Promise<void> => {
    const input = { id, expectedVersion: form.number("expectedVersion"), acknowledgedWarnings, ...fields };
    toastWarnings((await update({ variables: { input } })).data?.updateDeployment, acknowledgedWarnings);
  };
}
