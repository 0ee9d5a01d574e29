on: push
