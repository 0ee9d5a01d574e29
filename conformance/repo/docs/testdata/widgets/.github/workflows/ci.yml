name: CI
on: [push, pull_request]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: echo "linted for $GITHUB_EVENT_NAME"
  build:
    runs-on: ubuntu-latest
    outputs:
      version: ${{ steps.build.outputs.version }}
    steps:
      - id: build
        run: echo version=1.2 | tee "$GITHUB_OUTPUT"
  test:
    needs: build
    strategy:
      matrix:
        os: [ubuntu-latest, ubuntu-22.04]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: |
          test ! -e broken
          echo "tested ${{ needs.build.outputs.version }} on ${{ matrix.os }}"
