version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      # The layers of docs/design/architecture.md. In lax mode, the longer matching prefix wins.
      rules:
        base:
          list-mode: lax
          files: ["**/shared/base/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/lang, desc: base is below lang}
            - {pkg: github.com/gha-project/gha/shared/model, desc: base is below model}
            - {pkg: github.com/gha-project/gha/shared/client, desc: base is below client}
            - {pkg: github.com/gha-project/gha/shared/compiler, desc: base is below compiler}
            - {pkg: github.com/gha-project/gha/shared/execution, desc: base is below execution}
            - {pkg: github.com/gha-project/gha/shared/backend, desc: base is below backend}
            - {pkg: github.com/gha-project/gha/shared/app, desc: base is below app}
            - {pkg: github.com/gha-project/gha/shared/cli$, desc: base is below cli}
            - {pkg: github.com/gha-project/gha/shared/cli/, desc: base is below cli}
        lang:
          list-mode: lax
          files: ["**/shared/lang/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/model, desc: lang is below model}
            - {pkg: github.com/gha-project/gha/shared/client, desc: lang is below client}
            - {pkg: github.com/gha-project/gha/shared/compiler, desc: lang is below compiler}
            - {pkg: github.com/gha-project/gha/shared/execution, desc: lang is below execution}
            - {pkg: github.com/gha-project/gha/shared/backend, desc: lang is below backend}
            - {pkg: github.com/gha-project/gha/shared/app, desc: lang is below app}
            - {pkg: github.com/gha-project/gha/shared/cli$, desc: lang is below cli}
            - {pkg: github.com/gha-project/gha/shared/cli/, desc: lang is below cli}
            - {pkg: os, desc: lang does no I/O}
            - {pkg: net/http, desc: lang does no I/O}
        model:
          list-mode: lax
          files: ["**/shared/model/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/client, desc: model is below client}
            - {pkg: github.com/gha-project/gha/shared/compiler, desc: model is below compiler}
            - {pkg: github.com/gha-project/gha/shared/execution, desc: model is below execution}
            - {pkg: github.com/gha-project/gha/shared/backend, desc: model is below backend}
            - {pkg: github.com/gha-project/gha/shared/app, desc: model is below app}
            - {pkg: github.com/gha-project/gha/shared/cli$, desc: model is below cli}
            - {pkg: github.com/gha-project/gha/shared/cli/, desc: model is below cli}
        client:
          list-mode: lax
          files: ["**/shared/client/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/compiler, desc: client is below compiler}
            - {pkg: github.com/gha-project/gha/shared/execution, desc: client is below execution}
            - {pkg: github.com/gha-project/gha/shared/backend, desc: client is below backend}
            - {pkg: github.com/gha-project/gha/shared/app, desc: client is below app}
            - {pkg: github.com/gha-project/gha/shared/cli$, desc: client is below cli}
            - {pkg: github.com/gha-project/gha/shared/cli/, desc: client is below cli}
        compiler:
          list-mode: lax
          files: ["**/shared/compiler/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/execution, desc: compiler is below execution}
            - {pkg: github.com/gha-project/gha/shared/backend, desc: compiler is below backend}
            - {pkg: github.com/gha-project/gha/shared/app, desc: compiler is below app}
            - {pkg: github.com/gha-project/gha/shared/cli$, desc: compiler is below cli}
            - {pkg: github.com/gha-project/gha/shared/cli/, desc: compiler is below cli}
        execution:
          list-mode: lax
          files: ["**/shared/execution/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/backend, desc: execution is below backend}
            - {pkg: github.com/gha-project/gha/shared/app, desc: execution is below app}
            - {pkg: github.com/gha-project/gha/shared/cli$, desc: execution is below cli}
            - {pkg: github.com/gha-project/gha/shared/cli/, desc: execution is below cli}
            - {pkg: github.com/gha-project/gha/shared/client/buildkite, desc: execution is independent of the back end}
        backend:
          list-mode: lax
          files: ["**/shared/backend/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/app, desc: backend is below app}
            - {pkg: github.com/gha-project/gha/shared/cli$, desc: backend is below cli}
            - {pkg: github.com/gha-project/gha/shared/cli/, desc: backend is below cli}
        app:
          list-mode: lax
          files: ["**/shared/app/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/cli$, desc: app is below cli}
            - {pkg: github.com/gha-project/gha/shared/cli/, desc: app is below cli}
        pure-stages:
          list-mode: lax
          files: ["**/shared/compiler/plan/**", "**/shared/compiler/policy/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/client, desc: plan and policy are pure functions of the stream}
        local-backend:
          list-mode: lax
          files: ["**/shared/backend/local/**"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/backend/buildkite, desc: the back ends are independent}
        buildkite-backend:
          list-mode: lax
          files: ["**/shared/backend/buildkite/**"]
          deny:
            - {pkg: github.com/gha-project/gha/shared/backend/local, desc: the back ends are independent}
        broker:
          list-mode: lax
          files: ["**/shared/app/broker/**"]
          allow:
            - github.com/gha-project/gha/shared/app/broker
          deny:
            - {pkg: github.com/gha-project/gha/shared/app, desc: applications are independent}
        doctor:
          list-mode: lax
          files: ["**/shared/app/doctor/**"]
          allow:
            - github.com/gha-project/gha/shared/app/doctor
          deny:
            - {pkg: github.com/gha-project/gha/shared/app, desc: applications are independent}
        grantdiff:
          list-mode: lax
          files: ["**/shared/app/grantdiff/**"]
          allow:
            - github.com/gha-project/gha/shared/app/grantdiff
          deny:
            - {pkg: github.com/gha-project/gha/shared/app, desc: applications are independent}
        report:
          list-mode: lax
          files: ["**/shared/app/report/**"]
          allow:
            - github.com/gha-project/gha/shared/app/report
          deny:
            - {pkg: github.com/gha-project/gha/shared/app, desc: applications are independent}
        secretmigrate:
          list-mode: lax
          files: ["**/shared/app/secretmigrate/**"]
          allow:
            - github.com/gha-project/gha/shared/app/secretmigrate
          deny:
            - {pkg: github.com/gha-project/gha/shared/app, desc: applications are independent}
        validate:
          list-mode: lax
          files: ["**/shared/app/validate/**"]
          allow:
            - github.com/gha-project/gha/shared/app/validate
          deny:
            - {pkg: github.com/gha-project/gha/shared/app, desc: applications are independent}
        product:
          list-mode: lax
          files: ["**/shared/**/*.go", "**/bins/**", "!**/conformance/**"]
          deny:
            - {pkg: github.com/gha-project/gha/conformance, desc: the product does not depend on its test suites}
            - {pkg: github.com/go-git/go-git/v5/plumbing/object, desc: installed Git reads repositories}
            - {pkg: github.com/go-git/go-git/v5/storage, desc: installed Git reads repositories}
        fakes:
          list-mode: lax
          files: ["**/conformance/fakes/**", "!$test"]
          deny:
            - {pkg: github.com/gha-project/gha/shared, desc: a fake must not share code with what it tests}
        test-suites:
          list-mode: lax
          files: ["**/conformance/harness/**", "**/conformance/fakes/**", "**/conformance/tools/**"]
          deny:
            - {pkg: github.com/gha-project/gha/conformance/suites, desc: only a suite may import another suite}
            - {pkg: github.com/gha-project/gha/conformance/repo, desc: only a suite may import another suite}
            - {pkg: github.com/gha-project/gha/conformance/perf, desc: only a suite may import another suite}
    misspell:
      # GitHub's own spelling of the job status.
      ignore-rules: [cancelled]
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      # These return a diagnostic for chaining. It implements error, but is no failure of the call.
      - linters: [errcheck]
        text: '\.(addFinding|report|reportAtEdge|With(Class|Code|Help|Related|Severity))` is not checked'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
