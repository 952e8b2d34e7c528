import { InputError } from "./api/errors";
import logo from "./logo.svg";
import { Checkbox, Field, Form, useSubmit } from "./ui/Form";
import { sentence } from "./ui/format";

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
        <Field
          label="API key"
          name="key"
          type="password"
          autoComplete="current-password"
          hint="Or a token of your identity provider. The admin key is the file admin.key in the server's data directory."
          required
          autoFocus
        />
        <Checkbox label="Stay signed in on this browser" name="remember" />
        <button type="submit" className="primary">
          Sign in
        </button>
      </Form>
    </main>
  );
}
