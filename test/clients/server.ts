// The server that test/e2e/clients_test.go has started for these tests.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

function variable(name: string): string {
  const value = process.env[name];
  assert(value, `${name} is not set; run these tests with make test-all`);
  return value;
}

export const url = `${variable("INFERGATE_URL")}/graphql`;
export const authorization = `Bearer ${variable("INFERGATE_API_KEY")}`;

export function infergate(...args: string[]): string {
  return execFileSync(variable("INFERGATE_TEST_BINARY"), args, { encoding: "utf8" });
}

export interface Answer {
  data?: any;
  errors?: { message: string; extensions: { code: string } }[];
}

export async function post(endpoint: string, key: string, query: string, variables?: object): Promise<Answer> {
  const response = await fetch(endpoint, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: key },
    body: JSON.stringify({ query, variables }),
  });
  return (await response.json()) as Answer;
}

export async function create(name: string): Promise<string> {
  const mutation = `mutation($name: String) { createDeployment(input: {metadata: {name: $name}}) { deployment { id } } }`;
  const { data, errors } = await post(url, authorization, mutation, { name });
  assert.equal(errors, undefined);
  return data.createDeployment.deployment.id;
}
