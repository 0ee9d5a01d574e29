name: gha
description: Run GitHub Actions workflows, unchanged, as Buildkite jobs
author: The gha project
requirements: [bash, git, tar]
# `gha plugin` enforces this, because agents by default do not.
configuration:
  not: {required: [workflow, workflows]}
  additionalProperties: false
  properties:
    workflow: {type: string, minLength: 1}
    workflows: {type: array, minItems: 1, items: {type: string, minLength: 1}}
    runners:
      type: array
      minItems: 1
      items:
        type: object
        additionalProperties: false
        required: [runs-on, queue]
        properties:
          runs-on: {type: string, minLength: 1}
          queue: {type: string, minLength: 1}
          platform: {type: string, pattern: '^(linux|darwin|windows)/(amd64|arm64)$'}
          image: {type: string, pattern: '^\S+@sha256:[0-9a-f]{64}$'}
          cache:
            type: object
            additionalProperties: false
            required: [paths]
            properties:
              paths: {type: array, minItems: 1, items: {type: string, pattern: '^/'}}
              name: {type: string, minLength: 1}
              size: {type: string, pattern: '^\d+g$'}
    oidc:
      type: object
      additionalProperties: false
      properties:
        claims: {type: array, minItems: 1, items: {type: string, minLength: 1}}
        aws-session-tags: {type: array, minItems: 1, items: {type: string, minLength: 1}}
        subject-claim: {type: string, minLength: 1}
    private-reusable-workflows: {type: boolean}
    experimental-runner-user: {type: boolean}
    pull-request-commit: {enum: [head, merge]}
    version: {type: string, minLength: 1}
    source-ref: {type: string, minLength: 1}
    minimum-release-age: {type: string, minLength: 1}
    release-url: {type: string, minLength: 1}
