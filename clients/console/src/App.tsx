import { ApolloProvider, useQuery, useReactiveVar } from "@apollo/client/react";
import { useCallback, useEffect, useMemo, useState } from "react";
import { Link, Route, Switch } from "wouter";
import { connect, onlineVar } from "./api/client";
import { ViewerDocument } from "./api/generated";
import { forgetKey, restoreKey, storeKey } from "./api/session";
import { ViewerContext } from "./api/viewer";
import { DeployPage } from "./deploy/DeployPage";
import { DeploymentPage } from "./deployment/DeploymentPage";
import { ListPage } from "./list/ListPage";
import logo from "./logo.svg";
import { SignIn } from "./SignIn";
import { Pending, Toast } from "./ui/Notice";

export function App() {
  const [key, setKey] = useState(restoreKey);
  const [refusal, setRefusal] = useState<string>();

  // A sign-in link that is pasted into an open console changes only the fragment.
  useEffect(() => {
    const follow = () => setKey(restoreKey());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);

  const signOut = useCallback((reason?: string) => {
    forgetKey();
    setKey(null);
    setRefusal(reason);
  }, []);
  const client = useMemo(() => (key ? connect(key, signOut) : null), [key, signOut]);

  if (!key || !client) {
    const signIn = (key: string, remember: boolean) => {
      storeKey(key, remember);
      setKey(key);
    };
    return <SignIn refusal={refusal} onSignIn={signIn} />;
  }
  return (
    <ApolloProvider key={key} client={client}>
      <Console apiKey={key} />
    </ApolloProvider>
  );
}

function Console({ apiKey }: { apiKey: string }) {
  const { data, error, refetch } = useQuery(ViewerDocument);
  const online = useReactiveVar(onlineVar);
  const viewer = useMemo(() => data && { ...data.viewer, groups: data.resourceGroups, key: apiKey }, [data, apiKey]);
  const signOut = () => {
    forgetKey();
    // Loading the page anew leaves no socket open, and nothing in memory.
    location.assign("/");
  };

  return (
    <>
      <header className="top">
        <Link href="/" className="brand">
          <img src={logo} alt="" /> Infergate
        </Link>
        <a href="/playground">Playground</a>
        <span className="viewer muted">{viewer && `${viewer.name} · ${viewer.role}`}</span>
        <button type="button" className="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <div role="status" className="offline">
        {!online && "The server cannot be reached. Reconnecting…"}
      </div>
      <main>
        {viewer ? (
          <ViewerContext value={viewer}>
            <Switch>
              <Route path="/deploy" component={DeployPage} />
              <Route path="/deployments/:id/:tab?">
                {({ id, tab }) => <DeploymentPage key={id} id={id} tab={tab} />}
              </Route>
              <Route component={ListPage} />
            </Switch>
          </ViewerContext>
        ) : (
          <Pending error={error} retry={refetch} />
        )}
      </main>
      <Toast />
    </>
  );
}
