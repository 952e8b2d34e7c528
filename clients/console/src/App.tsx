import { ApolloProvider } from "@apollo/client/react";
import { useEffect, useMemo, useState } from "react";
import { Router } from "wouter";
import { connect } from "./api/client";
import { forgetKey, restoreKey, rootPath, storeKey } from "./api/session";
import { Console } from "./Console";
import { SignIn } from "./SignIn";

export function App({ firstRefusal }: { firstRefusal?: string }) {
  const [key, setKey] = useState(restoreKey);
  const [refusal, setRefusal] = useState(firstRefusal);

  // A sign-in link that is pasted into an open console changes only the fragment.
  useEffect(() => {
    const follow = () => setKey(restoreKey());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  const client = useMemo(() => {
    if (!key) return null;
    return connect(key, (reason) => {
      forgetKey(key);
      setKey(null);
      setRefusal(reason);
    });
  }, [key]);

  if (!key || !client) {
    const signIn = (key: string, remember: boolean) => {
      storeKey(key, remember);
      setKey(key);
    };
    return <SignIn refusal={refusal} onSignIn={signIn} />;
  }
  return (
    <ApolloProvider key={key} client={client}>
      <Router base={rootPath}>
        <Console apiKey={key} />
      </Router>
    </ApolloProvider>
  );
}
