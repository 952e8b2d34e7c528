import { useViewer } from "../api/viewer";
import { Page, Tabs } from "../ui/Page";
import { Audit } from "./Audit";
import { Keys } from "./Keys";
import { Presets } from "./Presets";
import { Projects } from "./Projects";
import { Secrets } from "./Secrets";
import { Webhooks } from "./Webhooks";

export function AccessPage({ tab }: { tab?: string }) {
  const { isAdmin, canWrite } = useViewer();
  return (
    <Page title="Access">
      <Tabs
        label="Access"
        base="/access"
        current={tab}
        tabs={[
          ["", "Projects", <Projects key="" />],
          canWrite && ["keys", "Keys", <Keys key="" />],
          canWrite && ["secrets", "Secrets", <Secrets key="" />],
          ["presets", "Presets", <Presets key="" />],
          isAdmin && ["webhooks", "Webhooks", <Webhooks key="" />],
          isAdmin && ["audit", "Audit", <Audit key="" />],
        ]}
      />
    </Page>
  );
}
