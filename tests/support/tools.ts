// Tests that need more than git.
import fs from "node:fs";
import { dirname, join } from "node:path";
import { BINARY, findTool, REAL_GIT, ROOT, test } from "./sandbox.ts";

export const BUNDLE = join(ROOT, "dist/holdfast.js");

/**
 * The options of a test that needs these programs. Where one is absent, the test is skipped, and says so.
 * With HOLDFAST_NEEDS_TOOLS it fails there.
 */
export function needs(...programs) {
  const missing = Deno.env.get("HOLDFAST_NEEDS_TOOLS") ? [] : programs.filter((name) => !findTool(name));
  if (missing.length > 0) console.warn(`A test is skipped, as it needs ${missing.join(" and ")}.`);
  return { ignore: missing.length > 0 };
}

const initHelp = new Deno.Command(REAL_GIT, { args: ["init", "-h"] }).outputSync();
export const HAS_REFTABLE = [initHelp.stdout, initHelp.stderr].some((text) =>
  new TextDecoder().decode(text).includes("--ref-format")
);

const [major, minor] = new TextDecoder().decode(
  new Deno.Command(REAL_GIT, { args: ["version"] }).outputSync().stdout,
)
  .match(/\d+/g).map(Number);
/** The options of a test of hooks in git's config, or of a URI in `extensions.refStorage`. */
export const NEEDS_GIT_2_54 = { ignore: major === 2 && minor < 54 };

/** A test that {@link needs} these programs. */
export function testWith(programs, name, body) {
  test(name, body, needs(...programs));
}

/** Puts the binary on the sandbox's PATH, as an install would. */
export function install(sandbox) {
  for (const name of ["holdfast", "git-holdfast"]) {
    const link = sandbox.file(`tools/bin/${name}`);
    fs.mkdirSync(dirname(link), { recursive: true });
    fs.symlinkSync(BINARY, link);
  }
}

/** The fenced blocks of a Markdown text, as `{ language, code }`. */
export function codeBlocks(text) {
  return Array.from(text.matchAll(/^```(\w*)\n(.*?)^```$/gms), ([, language, code]) => ({ language, code }));
}

export function readPage(name) {
  return fs.readFileSync(join(ROOT, name), "utf8");
}

/** Serves a folder on the loopback address while `body` runs. `/moved/x` redirects as a release host does. */
export async function serving(folder, body) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname.startsWith("/moved/")) {
      return Response.redirect(new URL(`/asset?name=${pathname.slice("/moved/".length)}`, request.url));
    }
    const path = join(folder, searchParams.get("name") ?? pathname);
    if (!fs.statSync(path, { throwIfNoEntry: false })?.isFile()) return new Response("", { status: 404 });
    return new Response(fs.readFileSync(path), { headers: { "content-type": "application/octet-stream" } });
  });
  try {
    return await body(`http://127.0.0.1:${server.addr.port}`);
  } finally {
    await server.shutdown();
  }
}

/** The environment for a Deno that fetches dependencies: the developer's own caches, mirrors and proxies. */
export function withDownloads(sandbox) {
  const cache = JSON.parse(new TextDecoder().decode(
    new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync().stdout,
  )).denoDir;
  const kept = Object.entries(Deno.env.toObject()).filter(([name]) =>
    /^(npm_config_registry|holdfast_import_map|deno_cert|deno_tls_ca_store|ssl_cert_file|node_extra_ca_certs|\w+_proxy)$/i
      .test(
        name,
      )
  );
  const npmrc = join(Deno.env.get("HOME") ?? "/", ".npmrc");
  if (fs.existsSync(npmrc)) fs.symlinkSync(npmrc, sandbox.file("home/.npmrc"));
  return { ...Object.fromEntries(kept), DENO_DIR: cache, DENO_NO_UPDATE_CHECK: "1" };
}
