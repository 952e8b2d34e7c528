import { useReactiveVar } from "@apollo/client/react";
import { useMemo, useState } from "react";
import { Link, Redirect, Route, Switch, useLocation, useSearch } from "wouter";
import { AccessPage } from "./access/AccessPage";
import { onlineVar } from "./api/client";
import { ViewerDocument } from "./api/generated";
import { KeptContext } from "./api/kept";
import { usePolledQuery } from "./api/live";
import { root, signOut } from "./api/session";
import { ViewerContext } from "./api/viewer";
import { BatchesPage } from "./batches/BatchesPage";
import { ChatPage } from "./chat/Chat";
import { DeployPage } from "./deploy/DeployPage";
import { DeploymentPage } from "./deployment/DeploymentPage";
import { HomePage } from "./home/HomePage";
import { ListPage } from "./list/ListPage";
import logo from "./logo.svg";
import { ModelsPage } from "./models/ModelsPage";
import { ErrorNotice, Toast } from "./ui/Notice";
import { ExactTimes } from "./ui/Time";
import { UsagePage } from "./usage/UsagePage";

const sections = ["Deployments", "Models", "Usage", "Batches", "Access"];

/** The frame of every page, for someone who has signed in. */
export function Console({ apiKey }: { apiKey: string }) {
  const { data, error } = usePolledQuery(ViewerDocument, {}, 30);
  const online = useReactiveVar(onlineVar);
  const viewer = useMemo(() => data && { ...data.viewer, groups: data.resourceGroups, key: apiKey }, [data, apiKey]);
  const [kept] = useState(() => new Map<string, unknown>());
  const [path] = useLocation();

  return (
    <>
      <header className="top">
        <Link href="/" className="brand">
          <img src={logo} alt="" /> Infergate
        </Link>
        <nav aria-label="Sections">
          {sections.map((section) => {
            const href = `/${section.toLowerCase()}`;
            return (
              <Link key={href} href={href} aria-current={path.startsWith(href) && "page"}>
                {section}
              </Link>
            );
          })}
          <a href={`${root}/playground`}>Playground</a>
        </nav>
        <span className="viewer muted">{viewer && `${viewer.name} · ${viewer.role}`}</span>
        <button type="button" className="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <div role="status" className="offline">
        {!online && "The server cannot be reached. Reconnecting…"}
      </div>
      <main tabIndex={-1}>
        {viewer ? (
          <ViewerContext value={viewer}>
            <KeptContext value={kept}>
              <Pages />
            </KeptContext>
          </ViewerContext>
        ) : (
          <ErrorNotice error={error} />
        )}
      </main>
      <footer className="bottom muted">
        <ExactTimes />
      </footer>
      <Toast />
    </>
  );
}

function Pages() {
  const search = useSearch();
  return (
    <Switch>
      <Route path="/deploy" component={DeployPage} />
      <Route path="/deployments" component={ListPage} />
      <Route path="/deployments/:id/:tab?">{({ id, tab }) => <DeploymentPage key={id} id={id} tab={tab} />}</Route>
      <Route path="/models/:tab?">{({ tab }) => <ModelsPage tab={tab} />}</Route>
      <Route path="/chat" component={ChatPage} />
      <Route path="/usage" component={UsagePage} />
      <Route path="/batches" component={BatchesPage} />
      <Route path="/access/:tab?">{({ tab }) => <AccessPage tab={tab} />}</Route>
      {/* The first release had the list here, and people have bookmarked its filters. */}
      <Route>{search ? <Redirect href={`/deployments${location.search}`} replace /> : <HomePage />}</Route>
    </Switch>
  );
}
