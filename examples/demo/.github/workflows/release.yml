# `make demo` runs this workflow. It computes a matrix at run time, checks each word list
# with a local action, and then calls a reusable workflow.
name: Release

on:
  workflow_dispatch:
    inputs:
      version:
        default: 1.4.0

jobs:
  discover:
    runs-on: ubuntu-latest
    outputs:
      lists: ${{ steps.find.outputs.lists }}
    steps:
      - uses: actions/checkout@v7
      - name: Find the word lists
        id: find
        run: |
          names=$(ls words | sed 's/\.txt$//; s/.*/"&"/' | paste -sd, -)
          echo "lists=[$names]" | tee -a "$GITHUB_OUTPUT"

  check:
    needs: discover
    runs-on: ubuntu-latest
    strategy:
      matrix:
        list: ${{ fromJSON(needs.discover.outputs.lists) }}
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/check
        with:
          file: words/${{ matrix.list }}.txt

  publish:
    needs: check
    uses: ./.github/workflows/publish.yml
    with:
      version: ${{ inputs.version }}
    secrets:
      key: ${{ secrets.SIGNING_KEY }}

  roll-back:
    needs: publish
    if: failure()
    runs-on: ubuntu-latest
    steps:
      - run: echo "Rolling back"
