// @ts-check
// Checks every .graphql file in src against the server's schema, and writes a typed document for each operation.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { codegen } from "@graphql-codegen/core";
import * as documentNodes from "@graphql-codegen/typed-document-node";
import * as operations from "@graphql-codegen/typescript-operations";
import { buildASTSchema, parse, Source } from "graphql";

/** @param {string} file */
const read = (file) => parse(new Source(readFileSync(file, "utf8"), file));

const filename = "src/api/generated.ts";
const schema = read("../../schema.graphqls");
const documents = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".graphql"))
  .map((file) => ({ location: `src/${file}`, document: read(`src/${file}`) }));

const code = await codegen({
  filename,
  schema,
  schemaAst: buildASTSchema(schema),
  documents,
  plugins: [{ operations: {} }, { documentNodes: {} }],
  pluginMap: { operations, documentNodes },
  config: {
    useTypeImports: true,
    strictScalars: true,
    scalars: { DateTime: "string", Decimal: "string", Int64: "number", JSON: "unknown", Quantity: "string | number" },
  },
});
writeFileSync(filename, code);
