import { useMutation } from "@apollo/client/react";
import { useState } from "react";
import { BudgetFields, readBudget, Spend } from "../access/Budget";
import { describeRates, RateFields, readRates } from "../access/Rates";
import { CreateTokenDocument, RevokeTokenDocument, TokensDocument } from "../api/generated";
import { useLiveQuery } from "../api/live";
import { DialogButton } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { usePage } from "../ui/Pager";
import { type Secret, ShownOnce } from "../ui/ShownOnce";
import { Lead, List } from "../ui/Table";
import { Expiry } from "../ui/Time";
import type { Values } from "../ui/Values";
import { type DeploymentProps, useRights } from "./state";

export function Tokens({ deployment }: DeploymentProps) {
  const { id } = deployment;
  const may = useRights(deployment);
  const { data, error } = useLiveQuery(TokensDocument, { id, ...usePage() }, id);
  // A token itself is kept out of the cache, so it is gone when this tab is left.
  const [create] = useMutation(CreateTokenDocument, { fetchPolicy: "no-cache" });
  const [revoke] = useMutation(RevokeTokenDocument);
  const [fresh, setFresh] = useState<Secret[]>([]);

  const createToken = async (form: Values) => {
    const [name, expiresAt] = [
      form.text("name"),
      new Date(Date.now() + Number(form.get("expiresAt")) * 86_400_000).toISOString(),
    ];
    const input = { modelDeploymentId: id, name, expiresAt, budget: readBudget(form), ...readRates(form) };
    const made = (await create({ variables: { input } })).data?.createAccessToken;
    if (made) setFresh([{ id: made.accessToken.id, name: name ?? "", text: made.token }, ...fresh]);
  };
  const revokeToken = async (id: string) => {
    await revoke({ variables: { id } });
    setFresh(fresh.filter((token) => token.id !== id));
  };

  return (
    <>
      <header>
        <p className="muted">An access token lets its bearer call this deployment, and nothing else.</p>
        {may.change && (
          <DialogButton label="Create a token" title="Create an access token" confirm="Create" onConfirm={createToken}>
            <div className="fields">
              <Field label="Name" name="name" />
              <Field
                label="Days until it expires"
                name="expiresAt"
                type="number"
                min={1}
                max={36500}
                defaultValue={90}
                required
              />
              <RateFields />
              <BudgetFields />
            </div>
          </DialogButton>
        )}
      </header>
      <ShownOnce noun="token" secrets={fresh} />
      <List
        connection={data?.accessTokens}
        error={error}
        noun="token"
        empty="It has no access token."
        columns={[
          [
            "Token",
            (token) => <Lead name={token.name ?? "Unnamed"} about={[`${token.prefix}…`, ...describeRates(token)]} />,
          ],
          ["Spent", (token) => <Spend budget={token.budget} />],
          ["Expires", (token) => <Expiry value={token.expiresAt} />],
          [
            "",
            ({ id, name, prefix }) =>
              may.change && (
                <DialogButton
                  label="Revoke"
                  title={`Revoke ${name ?? prefix}?`}
                  danger
                  onConfirm={() => revokeToken(id)}
                >
                  <p>Requests with this token are refused from now on.</p>
                </DialogButton>
              ),
          ],
        ]}
      />
    </>
  );
}
