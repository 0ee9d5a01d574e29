on: push
permissions: {contents: read}
jobs:
  build:
    runs-on: ubuntu-latest
    outputs: {version: "${{ steps.version.outputs.value }}"}
    steps:
      - uses: actions/checkout@v5
      - {id: version, run: 'echo "value=1.2.3 <é>" >>"$GITHUB_OUTPUT"'}
      - {uses: ./cache, with: {operation: save}}
  test:
    needs: build
    runs-on: ubuntu-latest
    environment: staging
    strategy: {matrix: {who: [reader]}}
    steps:
      - uses: actions/checkout@v5
      - {uses: acme/greet@v1, with: {who: "${{ matrix.who }} of ${{ needs.build.outputs.version }} in ${{ vars.REGION }}"}}
      - {uses: ./cache, with: {operation: restore}, env: {KEY: "${{ secrets.KEY }}"}}
