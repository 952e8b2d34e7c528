import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { expect } from "@playwright/test";

const binary = resolve(process.env.INFERGATE_TEST_BINARY ?? join(import.meta.dirname, "../../../bin/infergate"));
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("INFERGATE_")));

env.PATH += delimiter + (process.env.INFERGATE_TEST_LLAMA ?? "");

export const simulator = (...extraArgs: string[]): object => ({
  modelRuntimeConfig: { runtimeVariantId: "simulator", extraArgs },
});

/** The real binary, on a data directory of its own. */
export class Server {
  url = "";
  key = "";
  log = "";
  /** The configuration file, for the next start. */
  config: object = {};
  readonly #dir = mkdtempSync(join(tmpdir(), "infergate-console-"));
  #process?: ChildProcess;

  /** Starts it, on the address that it had if it ran before. */
  async start(): Promise<void> {
    const urlFile = join(this.#dir, "url");
    rmSync(urlFile, { force: true });
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const config = join(this.#dir, "config.yaml");
    writeFileSync(config, JSON.stringify({ listen, "hub-url": "off", "stop-replicas-on-exit": true, ...this.config }));
    this.#process = spawn(binary, ["serve", "--config", config, "--data-dir", this.#dir], { env });
    await once(this.#process, "spawn");
    for (const output of [this.#process.stdout, this.#process.stderr]) {
      output?.on("data", (text) => {
        this.log += text;
      });
    }
    await expect.poll(() => existsSync(urlFile), { intervals: [25] }).toBe(true);
    this.url ||= readFileSync(urlFile, "utf8").trim();
    this.key = readFileSync(join(this.#dir, "admin.key"), "utf8").trim();
  }

  /** SIGKILL leaves the replicas running, for the next start to adopt. */
  async stop(signal: "SIGTERM" | "SIGKILL"): Promise<void> {
    if (this.#process?.kill(signal)) await once(this.#process, "exit");
    this.#process = undefined;
  }

  async remove(): Promise<void> {
    // Only a running server stops its replicas.
    if (!this.#process) await this.start();
    await this.stop("SIGTERM");
    rmSync(this.#dir, { recursive: true });
  }

  async reconfigure(config: object): Promise<void> {
    await this.stop("SIGTERM");
    this.config = config;
    await this.start();
  }

  /** Returns the status of a chat request. */
  async chat(model: string, key = this.key, headers: Record<string, string> = {}): Promise<number> {
    const response = await fetch(`${this.url}/v1/chat/completions`, {
      method: "POST",
      headers: { Authorization: `Bearer ${key}`, ...headers },
      body: JSON.stringify({ model, messages: [{ role: "user", content: "Hello" }], max_tokens: 8 }),
    });
    await response.text();
    return response.status;
  }

  /** Runs the command line against it. */
  run(args: string[], input: string): string {
    return execFileSync(binary, args, {
      input,
      stdio: "pipe",
      encoding: "utf8",
      env: { ...env, INFERGATE_DATA_DIR: this.#dir },
    });
  }

  /** Runs an operation as the admin, and returns the value of its first field. */
  async graphql<Value>(query: string, variables: object = {}): Promise<Value> {
    const response = await fetch(`${this.url}/graphql`, {
      method: "POST",
      headers: { Authorization: `Bearer ${this.key}`, "Content-Type": "application/json" },
      body: JSON.stringify({ query, variables }),
    });
    const { data, errors } = await response.json();
    if (errors) throw new Error(JSON.stringify(errors));
    return Object.values(data)[0] as Value;
  }

  /** Creates a deployment, of the simulator unless the fields say otherwise, and returns its ID. */
  async create(name: string, fields: object = {}): Promise<string> {
    const { deployment } = await this.graphql<{ deployment: { id: string } }>(
      "mutation($input: CreateDeploymentInput!) { createDeployment(input: $input) { deployment { id } } }",
      { input: { metadata: { name }, initialRevision: simulator(), ...fields } },
    );
    return deployment.id;
  }

  deployment<Value>(id: string, selection: string): Promise<Value> {
    return this.graphql(`query($id: ID!) { deployment(id: $id) { ${selection} } }`, { id });
  }

  newKey(role: "MEMBER" | "VIEWER"): Promise<{ key: string; apiKey: { id: string } }> {
    return this.graphql(
      `mutation { createApiKey(input: {userName: "test", role: ${role}, projectId: "default"}) { key apiKey { id } } }`,
    );
  }
}
