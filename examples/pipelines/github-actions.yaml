# Runs the checks in checks/, and keeps the report and the evidence.
on: push
jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - name: Run the checks
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          printf '%s' "$KUBECONFIG_TEXT" > "$RUNNER_TEMP/kubeconfig"
          docker run --rm --user "$(id -u)" -v "$PWD:/work" -w /work -v "$RUNNER_TEMP/kubeconfig:/kubeconfig:ro" \
            registry.example.com/kubectl-trio:latest \
            kubectl-khjob run -f checks/ --kubeconfig /kubeconfig -n shop \
            --timeout 10m --junit report.xml --dump evidence
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: checks
          path: |
            report.xml
            evidence/
