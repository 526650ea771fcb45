version: "2"
run:
  build-tags: [release, root, shared]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    # Imports point down; docs/architecture.md has the picture.
    depguard:
      rules:
        # The sandbox and its stand-ins are never linked into a plugin.
        product:
          files:
            - "**/pkg/**"
            - "**/internal/**"
            - "!**/test/**"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/test/
        # The library neither prints nor exits. providercmd is a whole program, and sits above the commands.
        library:
          files:
            - "**/pkg/**"
            - "**/internal/kubelet/**"
            - "!**/pkg/providercmd/**"
            - "!$test"
          deny:
            - pkg: github.com/spf13/cobra
            - pkg: github.com/kubectl-trio/kubectl-trio/internal/cli
            - pkg: github.com/kubectl-trio/kubectl-trio/internal/cmd
            - pkg: github.com/kubectl-trio/kubectl-trio/internal/report
        # Leaves know nothing of the library.
        leaves:
          files:
            - "**/internal/{document,errtext,grace,kinds,logtext,parallel,pastpod,podfacts,podfit,redact,secrets,sleep,stability,text,vendors,version,wire}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/
            - pkg: github.com/kubectl-trio/kubectl-trio/internal/cli
            - pkg: github.com/kubectl-trio/kubectl-trio/internal/kubelet
        # The client and the vocabulary stand on leaves alone.
        base:
          files:
            - "**/pkg/{client,diagnosis}/*.go"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/
        # Both lifecycle and jobset read queues.
        kueue:
          files:
            - "**/pkg/kueue/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/kubectl-trio/kubectl-trio/pkg/client
            - github.com/kubectl-trio/kubectl-trio/pkg/diagnosis
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/
        # A provider knows no domain.
        providers:
          files:
            - "**/pkg/provider/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/kubectl-trio/kubectl-trio/pkg/client
            - github.com/kubectl-trio/kubectl-trio/pkg/provider/
            - github.com/kubectl-trio/kubectl-trio/pkg/provider$
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/
        # Diagnosis serves every domain, and knows none.
        lifecycle:
          files:
            - "**/pkg/lifecycle/**"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/jobset
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/khjob
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/vnode
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/provider
        # Deciding is pure: it neither collects nor reads files.
        rules:
          files:
            - "**/pkg/lifecycle/*.go"
            - "**/pkg/lifecycle/{evidence,rules,timeline}/**"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/apitype
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/collect
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/files
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/record
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/wait
        # The collector fetches what rules ask for, and knows none of them.
        collector:
          files:
            - "**/pkg/lifecycle/collect/**"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/lifecycle/rules/
        # Domains do not import each other.
        jobset:
          files:
            - "**/pkg/jobset/**"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/khjob
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/vnode
        khjob:
          files:
            - "**/pkg/khjob/**"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/jobset
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/vnode
        vnode:
          files:
            - "**/pkg/vnode/**"
            - "!$test"
          deny:
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/jobset
            - pkg: github.com/kubectl-trio/kubectl-trio/pkg/khjob
    forbidigo:
      forbid:
        - {pattern: '^fmt\.Print(f|ln)?$', msg: write to the command's streams}
    errcheck:
      # The command layer notices a failed write to stdout and ends the command.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '^(hack|test/bench)/|_test\.go$', linters: [forbidigo]}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
