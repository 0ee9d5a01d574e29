inputs: {who: {required: true}}
runs:
  using: composite
  steps:
    - {run: 'bash "$GITHUB_ACTION_PATH/greet" "$WHO"', shell: bash, env: {WHO: "${{ inputs.who }}"}}
