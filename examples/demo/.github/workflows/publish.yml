# A reusable workflow that release.yml calls. It has parallel steps, a masked secret and a job summary.
name: Publish

on:
  workflow_call:
    inputs:
      version: {type: string, required: true}
    secrets:
      key: {required: true}

jobs:
  bundle:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - parallel:
          - name: Pack
            run: sleep 1 && tar -czvf words.tgz words
          - name: Write the notes
            id: notes
            run: sleep 1 && echo "count=$(cat words/* | grep -c .)" >> "$GITHUB_OUTPUT"
      - name: Sign
        env:
          KEY: ${{ secrets.key }}
        run: echo "Signing with $KEY, or in base64 $(printf %s "$KEY" | base64)"
      - name: Announce
        env:
          NOTES: "Words ${{ inputs.version }} has ${{ steps.notes.outputs.count }} words."
          DIGEST: ${{ hashFiles('words/*') }}
        run: echo "$NOTES Content digest ${DIGEST:0:12}." >> "$GITHUB_STEP_SUMMARY"
