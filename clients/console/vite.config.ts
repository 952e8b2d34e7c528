import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { defineConfig, type Plugin } from "vite";

const outDir = "../../internal/console/built/site";
const server = process.env.INFERGATE_URL ?? "http://127.0.0.1:8080";

/** Keeps only a compressed copy of each asset, which makes the binary smaller and costs the server nothing. */
const gzip: Plugin = {
  name: "gzip",
  apply: "build",
  writeBundle() {
    for (const name of readdirSync(`${outDir}/assets`)) {
      const file = `${outDir}/assets/${name}`;
      writeFileSync(`${file}.gz`, gzipSync(readFileSync(file), { level: 9 }));
      rmSync(file);
    }
  },
};

export default defineConfig({
  plugins: [gzip],
  // The server points the pages at their assets, whatever the prefix of its URL.
  base: "./",
  // The server replaces this in each response.
  html: { cspNonce: "{nonce}" },
  worker: { format: "es" },
  build: {
    outDir,
    emptyOutDir: true,
    reportCompressedSize: false,
    // GraphiQL's editor is this large, and only /playground loads it.
    chunkSizeWarningLimit: 4000,
    rolldownOptions: { input: ["index.html", "playground.html"], checks: { moduleLevelDirective: false } },
  },
  optimizeDeps: { exclude: ["graphiql/setup-workers/vite"] },
  server: {
    fs: { allow: [".", "../../internal/server/examples.graphql"] },
    proxy: { "/graphql": { target: server, ws: true }, "/v1": { target: server } },
  },
});
