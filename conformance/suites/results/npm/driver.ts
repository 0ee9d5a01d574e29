// The main of an action that runs its `script` input with the toolkit's clients
// in scope, as `artifact` and `cache`. CLIENTS says which: oldest or newest.
// `messages` has the cache protocol's generated types, and `core` is @actions/core.
import assert from "node:assert/strict";
import fs from "node:fs";

type Library = () => Promise<Record<string, any>>;

const clients: Record<string, { artifact: Library; cache: Library }> = {
  oldest: { artifact: () => import("artifact-oldest"), cache: () => import("cache-oldest") },
  newest: { artifact: () => import("artifact-newest"), cache: () => import("cache-newest") },
};

const script: string = process.env.INPUT_SCRIPT ?? "";
const chosen = clients[process.env.CLIENTS ?? "newest"];

// Loading a library takes longer than most scripts do.
const artifact = script.includes("artifact.") && new (await chosen.artifact()).DefaultArtifactClient();
const cache = script.includes("cache.") && (await chosen.cache());
const messages = script.includes("messages[") && (await import("cache-oldest/lib/generated/results/api/v1/cache.js"));
const core = script.includes("core.") && (await import("@actions/core"));

const AsyncFunction = (async (): Promise<void> => {}).constructor;
await AsyncFunction("artifact", "cache", "messages", "core", "assert", "fs", script)(artifact, cache, messages, core, assert, fs);
process.exit(); // the cache client leaves connections open, as its own actions know
