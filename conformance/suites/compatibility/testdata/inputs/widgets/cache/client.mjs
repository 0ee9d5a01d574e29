// A minimal client of the cache and artifact protocols. It saves fixed content, or prints what it restores.
const token = process.env.ACTIONS_RUNTIME_TOKEN;
const [, runID, jobID] = JSON.parse(Buffer.from(token.split(".")[1], "base64url")).scp.match(/Actions\.Results:([^: ]+):(\S+)/);
const run = { workflow_run_backend_id: runID, workflow_job_run_backend_id: jobID };
const entry = { key: "dependencies", version: "1" };

async function callService(method, request) {
  const response = await fetch(new URL(`twirp/github.actions.results.api.v1.${method}`, process.env.ACTIONS_RESULTS_URL), {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(request),
  });
  if (!response.ok) throw new Error(`${method}: ${await response.text()}`);
  return response.json();
}

const uploadBlob = (url, body) => fetch(url, { method: "PUT", headers: { "x-ms-blob-type": "BlockBlob" }, body });
const downloadBlob = async (url) => (await fetch(url)).text();

if (process.env.INPUT_OPERATION === "save") {
  await uploadBlob((await callService("CacheService/CreateCacheEntry", entry)).signed_upload_url, "cached");
  await callService("CacheService/FinalizeCacheEntryUpload", { ...entry, size_bytes: "6" });
  await uploadBlob((await callService("ArtifactService/CreateArtifact", { ...run, name: "binary", version: 4 })).signed_upload_url, "built");
  await callService("ArtifactService/FinalizeArtifact", { ...run, name: "binary", size: "5" });
} else {
  console.log("cache:", await downloadBlob((await callService("CacheService/GetCacheEntryDownloadURL", entry)).signed_download_url));
  console.log("artifact:", await downloadBlob((await callService("ArtifactService/GetSignedArtifactURL", { ...run, name: "binary" })).signed_url));
}
