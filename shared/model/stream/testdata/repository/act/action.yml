inputs:
  key: {default: none}
runs: {using: composite, steps: [{run: make, shell: bash}]}
