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
    depguard:
      rules:
        library:
          files: ["**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/spf13/cobra, desc: the library knows nothing of commands}
            - {pkg: github.com/kubectl-trio/kubectl-trio/internal/cli, desc: the library neither prints nor exits}
            - {pkg: github.com/kubectl-trio/kubectl-trio/internal/cmd, desc: imports point down}
        product:
          files: ["**/pkg/**", "**/internal/cmd/**", "**/internal/cli/**", "**/internal/kubelet/**", "!$test"]
          deny:
            - {pkg: github.com/kubectl-trio/kubectl-trio/test/sandbox, desc: the sandbox stays out of the plugins}
            - {pkg: github.com/kubectl-trio/kubectl-trio/test/programs, desc: the sandbox stays out of the plugins}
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
