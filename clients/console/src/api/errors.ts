import { CombinedGraphQLErrors, ServerError, ServerParseError } from "@apollo/client";

export interface Problem {
  path: string;
  message: string;
}

export interface Warning {
  code: string;
  message: string;
}

/** What the API says of a failure: its message, and the `code`, `fields` and `warnings` of its extensions. */
export interface Failure {
  code?: string;
  message: string;
  fields: Problem[];
  warnings: Warning[];
}

/** Input that the console cannot turn into a request, shown beside its field as the API's problems are. */
export class InputError extends Error {
  constructor(
    readonly path: string,
    message: string,
  ) {
    super(message);
  }
}

/** A warning of the console's own, which has to be seen once as the API's blocking ones do. */
export class WarningError extends Error {
  constructor(readonly warning: Warning) {
    super(warning.message);
  }
}

export function readError(error: unknown): Failure {
  const failure = { message: error instanceof Error ? error.message : String(error), fields: [], warnings: [] };
  if (CombinedGraphQLErrors.is(error)) {
    const { code, fields = [], warnings = [] } = (error.errors[0]?.extensions ?? {}) as Partial<Failure>;
    const relative = fields.map(({ path, message }) => ({ path: path.replace(/^input\.?/, ""), message }));
    if (relative.some(({ path }) => path === "expectedVersion")) {
      return {
        ...failure,
        code,
        message: "someone else has changed it meanwhile, so nothing was saved. Cancel, and look at it again",
      };
    }
    return { ...failure, code, fields: relative, warnings };
  }
  if (error instanceof WarningError) return { ...failure, warnings: [error.warning] };
  if (error instanceof InputError) {
    return { ...failure, fields: [{ path: error.path, message: error.message }] };
  }
  if (ServerError.is(error) || ServerParseError.is(error)) {
    const code = error.statusCode === 401 ? "UNAUTHENTICATED" : undefined;
    return { ...failure, code, message: `the server answered with the status ${error.statusCode}` };
  }
  // This is how fetch fails when nothing answers.
  if (error instanceof TypeError) {
    return { ...failure, code: "UNREACHABLE", message: "the server cannot be reached" };
  }
  return failure;
}
