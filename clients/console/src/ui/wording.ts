// The API speaks to programs. This says the same in the screen's own words.
import { percent, sentence, span } from "./format";

const controls: Record<string, string> = {
  syncReplicas: "“Try again”",
  activateDeployment: "“Start”",
  promoteRollout: "“Promote”",
  abortRollout: "“Abort”",
  addRevision: "“New revision”",
  updateRouteTrafficStatus: "its traffic switch",
  setProjectSecret: "“Set a secret” under Access",
  lockProjectSecret: "“Lock” under Access",
  minAgreement: "the least allowed",
  maxErrorRate: "the most allowed",
  maxLatencyRatio: "the most allowed",
  maxTokenTimeRatio: "the most allowed",
};

const names = new RegExp(`\\b([Cc]all )?(${Object.keys(controls).join("|")})\\b`, "g");

/** Rewrites a message's first line. The others are a program's own output. */
export function plain(message: string): string {
  return message.replace(/^.*/, (line) =>
    sentence(line)
      .replace(/(?<=(?:[Aa]greement|ErrorRate) is )\d(?:\.\d+)?/g, (share) => percent(Number(share)))
      .replace(
        names,
        (_, call = "", name: string) => call.replace("call", "use").replace("Call", "Use") + controls[name],
      )
      // A replica's name ends as its ID does.
      .replace(/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{6}([\da-f]{6})\b/g, "…$1")
      .replace(/\b(\d{3,}) ?(?:s|seconds)\b/g, (_, seconds: string) => span(Number(seconds)))
      .replace(/:\.$/, ":"),
  );
}

/** Says where in a field a problem is: `.entries[1].name` becomes ", item 2,". */
export function within(path: string): string {
  const item = /\[(\d+)\]/.exec(path);
  return item ? `, item ${Number(item[1]) + 1},` : "";
}
