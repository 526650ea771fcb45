# A check that passes: the API server's name resolves.
#
#   kubectl khjob run -f examples/khjob/pass.yaml
apiVersion: comcast.github.io/v1
kind: KuberhealthyJob
metadata:
  name: dns
spec:
  timeout: 2m
  # For the sandbox, whose mock nodes run no code. A real cluster ignores these.
  extraAnnotations:
    mock.kubectl-trio.io/run-for: 1s
    mock.kubectl-trio.io/log: "Name: kubernetes.default.svc.cluster.local"
    stand-in.kubectl-trio.io/report: "ok"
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
            value: kubernetes.default.svc.cluster.local
        command: [sh, -c]
        args:
          - |
            report='{"OK": true, "Errors": []}'
            nslookup "$HOST" || report="{\"OK\": false, \"Errors\": [\"$HOST does not resolve\"]}"
            curl -fsS -H "kh-run-uuid: $KH_RUN_UUID" --json "$report" "$KH_REPORTING_URL"
