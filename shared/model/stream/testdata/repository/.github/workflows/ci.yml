name: "<é> & \u2028"
on: push
jobs:
  first:
    runs-on: ubuntu-latest
    container: {image: alpine, options: --cpus 1}
    strategy:
      matrix:
        z: [1.50, 1e21, {b: null, a: [true]}]
    outputs:
      rows: ${{ steps.a.outputs.rows }}
    steps:
      - {id: a, uses: ./act, with: {key: '${{ secrets.KEY }}'}}
  call:
    needs: first
    uses: ./.github/workflows/called.yml
    with: {n: 1}
  later:
    needs: first
    strategy:
      matrix: ${{ fromJSON(needs.first.outputs.rows) }}
    uses: ./.github/workflows/called.yml
