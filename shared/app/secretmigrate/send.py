import json, os, re, sys, urllib.parse, urllib.request

# With only these handlers, it speaks only HTTPS and follows no redirect.
opener = urllib.request.OpenerDirector()
opener.add_handler(urllib.request.ProxyHandler())
opener.add_handler(urllib.request.HTTPSHandler())
opener.add_handler(urllib.request.UnknownHandler())

def call(service: str, url: str, token: str, body: "bytes | None", want: int) -> bytes:
    headers = {"Authorization": "Bearer " + token, "Accept": "application/json", "Content-Type": "application/json"}
    with opener.open(urllib.request.Request(url, body, headers), timeout=60) as reply:
        if reply.status != want:
            sys.exit(f"::error::{service} answered {reply.status}")
        return reply.read()

def main() -> None:
    grant = os.environ["GRANT"]
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,200}", grant):
        sys.exit("::error::That is not a grant. Start this workflow with gha-secret-migrate run.")
    values = {key: os.environb[b"SECRET_" + key.encode()].decode() for key in os.environ["KEYS"].split()}
    unfit = [key for key, value in values.items() if not value.strip() or len(value.encode()) >= 32 * 1024]
    if unfit:
        sys.exit("::error::Buildkite takes no value that is blank, or 32 KiB or more: " + ", ".join(unfit))

    url = f"{os.environ['ENDPOINT']}/{grant}/secrets"
    issuer = os.environ["ACTIONS_ID_TOKEN_REQUEST_URL"] + "&audience=" + urllib.parse.quote(url, safe="")
    identity = json.loads(call("GitHub", issuer, os.environ["ACTIONS_ID_TOKEN_REQUEST_TOKEN"], None, 200))["value"]
    call("Buildkite", url, identity, json.dumps({"secrets": values}).encode(), 201)
    print("Created " + ", ".join(values))

try:
    main()
except Exception as error:  # Its text could quote a value or a reply.
    sys.exit(f"::error::The migration failed with {type(error).__name__}")
