inputs: {operation: {required: true}}
runs: {using: node24, main: client.mjs}
