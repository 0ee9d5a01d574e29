on: push
jobs:
  near:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {repository: acme/app, submodules: true}
      - run: test -e lib/file
      - name: Neither the helper nor its token is left behind
        run: |
          if grep -rE 'credentials-helper|ghs_|extraheader' .git/config .git/modules/lib/config "$HOME/.gitconfig" -s | grep .; then exit 1; fi
          if GIT_TERMINAL_PROMPT=0 git fetch; then exit 1; fi
  far:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {repository: acme/app, ref: far, submodules: true}
  other-server:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {repository: acme/app, github-server-url: 'https://other.example'}
