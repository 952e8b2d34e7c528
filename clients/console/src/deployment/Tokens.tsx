import { useMutation } from "@apollo/client/react";
import { CreateTokenDocument, RevokeTokenDocument, TokensDocument } from "../api/generated";
import { useLiveQuery, useMinute } from "../api/live";
import { Badge } from "../ui/Badge";
import { Code } from "../ui/Code";
import { DialogButton } from "../ui/Dialog";
import { Field, type Values } from "../ui/Form";
import { plural } from "../ui/format";
import { ErrorNotice } from "../ui/Notice";
import { Pager, usePage } from "../ui/Pager";
import { Time } from "../ui/Time";
import { type DeploymentProps, useRights } from "./state";

export function Tokens({ deployment }: DeploymentProps) {
  const { id } = deployment;
  const may = useRights(deployment);
  const now = useMinute();
  const { data, error } = useLiveQuery(TokensDocument, { id, ...usePage() }, id);
  // The token itself is kept out of the cache, so it is gone when this tab is left.
  const [create, created] = useMutation(CreateTokenDocument, { fetchPolicy: "no-cache" });
  const [revoke] = useMutation(RevokeTokenDocument);
  const [tokens, fresh] = [data?.accessTokens, created.data?.createAccessToken];

  const createToken = (form: Values) => {
    const input = {
      modelDeploymentId: id,
      name: form.text("name"),
      expiresAt: new Date(Date.now() + Number(form.get("expiresAt")) * 86_400_000).toISOString(),
      requestsPerMinute: form.number("requestsPerMinute"),
      tokensPerMinute: form.number("tokensPerMinute"),
    };
    return create({ variables: { input } });
  };
  const revokeToken = async (id: string) => {
    await revoke({ variables: { id } });
    if (id === fresh?.accessToken.id) created.reset();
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
              <Field label="Requests a minute" name="requestsPerMinute" type="number" placeholder="No limit" />
              <Field label="Tokens a minute" name="tokensPerMinute" type="number" placeholder="No limit" />
            </div>
          </DialogButton>
        )}
      </header>
      {fresh && (
        <section className="card" aria-label="New token">
          <h2 role="alert">Copy the token now: it is shown this once</h2>
          <Code>{fresh.token}</Code>
        </section>
      )}
      <ErrorNotice error={error} />
      {tokens?.totalCount === 0 && <p className="card empty muted">It has no access token.</p>}
      {tokens && tokens.totalCount > 0 && (
        <table className="card">
          <thead>
            <tr>
              <th>Token</th>
              <th>Limit a minute</th>
              <th>Created</th>
              <th>Expires</th>
              <th aria-label="Actions" />
            </tr>
          </thead>
          <tbody>
            {tokens.nodes.map(
              ({ id, name, prefix, requestsPerMinute: requests, tokensPerMinute: spend, createdAt, expiresAt }) => (
                <tr key={id}>
                  <td className="lead">
                    <span className="name">{name ?? "Unnamed"}</span>
                    <small className="muted">
                      <code>{prefix}…</code>
                    </small>
                  </td>
                  <td data-label="Limit a minute">
                    {[requests && plural(requests, "request"), spend && plural(spend, "token")]
                      .filter(Boolean)
                      .join(", ") || "None"}
                  </td>
                  <td data-label="Created" className="muted">
                    <Time value={createdAt} />
                  </td>
                  <td data-label="Expires" className="muted">
                    {Date.parse(expiresAt) < now ? <Badge>Expired</Badge> : <Time value={expiresAt} />}
                  </td>
                  <td>
                    {may.change && (
                      <DialogButton
                        label="Revoke"
                        title={`Revoke ${name ?? prefix}?`}
                        danger
                        onConfirm={() => revokeToken(id)}
                      >
                        <p>Requests with this token are refused from now on.</p>
                      </DialogButton>
                    )}
                  </td>
                </tr>
              ),
            )}
          </tbody>
        </table>
      )}
      <Pager connection={tokens} noun="token" />
    </>
  );
}
