on:
  workflow_call:
    inputs:
      n: {type: number}
jobs:
  a: {runs-on: ubuntu-latest, steps: [{run: 'echo ${{ inputs.n }}'}]}
