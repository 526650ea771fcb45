# A check that fails: it looks up a Service that does not exist.
#
#   kubectl khjob run -f examples/khjob/fail.yaml
apiVersion: comcast.github.io/v1
kind: KuberhealthyJob
metadata:
  name: payments
spec:
  timeout: 2m
  # For the sandbox, whose mock nodes run no code. A real cluster ignores these.
  extraAnnotations:
    mock.kubectl-trio.io/run-for: 1s
    mock.kubectl-trio.io/log: "server can't find payments.shop.svc.cluster.local: NXDOMAIN"
    stand-in.kubectl-trio.io/report: "payments.shop.svc.cluster.local does not resolve"
  podSpec:
    tolerations:
      - key: virtual-kubelet.io/provider
        value: mock
        effect: NoSchedule
    containers:
      - name: main
        image: curlimages/curl:8.11.1
        env:
          - name: HOST
            value: payments.shop.svc.cluster.local
        command: [sh, -c]
        args:
          - |
            report='{"OK": true, "Errors": []}'
            nslookup "$HOST" || report="{\"OK\": false, \"Errors\": [\"$HOST does not resolve\"]}"
            curl -fsS -H "kh-run-uuid: $KH_RUN_UUID" --json "$report" "$KH_REPORTING_URL"
