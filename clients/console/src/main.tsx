import "./styles/base.css";
import "./styles/controls.css";
import "./styles/views.css";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { readError } from "./api/errors";
import { finishSignIn } from "./api/oidc";
import { followSignOut } from "./api/session";

followSignOut();
const refusal = await finishSignIn().then(
  () => undefined,
  (error) => readError(error).message,
);
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <App firstRefusal={refusal} />
  </StrictMode>,
);
