#!/usr/bin/env node
// @ts-check
// Runs the binary of this platform's package. `install` enters a copy of that binary, so no render needs Node.

const { spawnSync } = require("node:child_process");

/** @returns {string | undefined} */
function findBinary() {
  const file = process.platform === "win32" ? "status-line.exe" : "status-line";
  try {
    return require.resolve(`status-line-cli-${process.platform}-${process.arch}/${file}`);
  } catch {
    return undefined;
  }
}

const binary = findBinary();
if (!binary) {
  console.error(`status-line: no build for ${process.platform} on ${process.arch}, or npm left out optional packages`);
  process.exit(1);
}
const { status, error } = spawnSync(binary, process.argv.slice(2), { stdio: "inherit" });
if (error) console.error(`status-line: ${error.message}`);
process.exit(status ?? 1);
