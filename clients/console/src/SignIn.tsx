import { InputError } from "./api/errors";
import { beginSignIn, provider } from "./api/oidc";
import logo from "./logo.svg";
import { ActionButton } from "./ui/Dialog";
import { Checkbox, Field, Form, useSubmit } from "./ui/Form";
import { sentence } from "./ui/format";
import { Toast } from "./ui/Notice";

interface Props {
  /** Why the last key was refused. */
  refusal?: string;
  onSignIn: (key: string, remember: boolean) => void;
}

export function SignIn({ refusal, onSignIn }: Props) {
  const { submit, failure } = useSubmit((form) => {
    const key = form.text("key") ?? "";
    if (!/^[ -~]+$/.test(key))
      throw new InputError("key", "is empty, or has characters that no key has; copy it again");
    onSignIn(key, form.has("remember"));
  });

  return (
    <main className="sign-in">
      <title>Sign in · Infergate</title>
      <Form className="card" failure={failure} onSubmit={submit}>
        <h1 className="brand">
          <img src={logo} alt="" /> Infergate
        </h1>
        {refusal && (
          <p role="alert" className="notice bad">
            {sentence(refusal)}
          </p>
        )}
        {provider && (
          <ActionButton
            label={`Sign in with ${new URL(provider.issuer).host}`}
            action={async () => provider && beginSignIn(provider)}
          />
        )}
        <Field
          label="API key"
          name="key"
          type="password"
          autoComplete="current-password"
          hint="Or a token of your identity provider. The admin key is the file admin.key in the server's data directory."
          required
          autoFocus={!provider}
        />
        <Checkbox label="Stay signed in on this browser" name="remember" />
        <button type="submit" className={provider ? undefined : "primary"}>
          Sign in
        </button>
      </Form>
      <Toast />
    </main>
  );
}
