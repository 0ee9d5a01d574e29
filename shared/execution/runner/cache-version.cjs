// Node.js loads this file before each JavaScript action, from the job's actions directory.
//
// @actions/cache computes an entry's version from a hash of its paths, and setup
// actions pass absolute paths such as $HOME/.npm. On GitHub these are the same in
// every job. Here each job has its own root directory, so no entry would ever
// match. This file replaces the root directory with a constant in that one hash.
// Archives store paths relative to the workspace, so any job can extract them.
"use strict";
const { Hash } = require("crypto");
const path = require("path");

const jobRoot = path.dirname(__dirname);
const originalUpdate = Hash.prototype.update;

/**
 * @param {unknown} data
 * @param {unknown[]} rest
 * @returns {import("crypto").Hash}
 */
Hash.prototype.update = function (data, ...rest) {
  // getCacheVersion in the toolkit joins the paths, the compression method and the salt "1.0".
  const isCacheVersion = typeof data === "string" && /\|(gzip|zstd|zstd-without-long)(\|windows-only)?\|1\.0$/.test(data);
  return originalUpdate.call(this, isCacheVersion ? data.split(jobRoot).join("/gha") : data, ...rest);
};
