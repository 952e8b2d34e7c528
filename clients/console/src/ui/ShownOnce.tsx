import { Code } from "./Code";

export interface Secret {
  id: string;
  name: string;
  text: string;
}

/** Every secret that was made on this page. They are kept nowhere else, so none may give way to a later one. */
export function ShownOnce({ noun, secrets }: { noun: string; secrets: Secret[] }) {
  return secrets.map(({ id, name, text }) => (
    <section key={id} className="card" aria-label={`New ${noun}`}>
      <h2>
        <span role="alert">
          Copy the {noun} {name} now: it is shown this once
        </span>
      </h2>
      <Code>{text}</Code>
    </section>
  ));
}
