namespace kuberhealthy
# In its own namespace, Kuberhealthy makes the pod that is named after its host the owner of each checker.
kubectl run "$(uname -n | tr A-Z a-z)" --image kuberhealthy
mkdir checks
cp examples/khjob/pass.yaml checks/
cp examples/khjob/pass.yaml check.yaml

kubectl khjob version
kubectl khjob completion script
kubectl khjob completion install

sed 's/^  name: dns$/  name: dns-x7k2p/' check.yaml | kubectl apply -f -
kubectl khjob logs dns-x7k2p -f
kubectl khjob wait dns-x7k2p
kubectl khjob logs dns-x7k2p
kubectl khjob result dns-x7k2p
kubectl khjob result dns-x7k2p -o jsonpath='{.errors}'
kubectl khjob why dns-x7k2p
kubectl khjob why dns-x7k2p -o jsonpath='{.findings[*].cause}'

kubectl khjob list -l kubectl-trio.io/check=dns -w &
kubectl khjob run -f checks/ --junit report.xml
stop
run=$(kubectl khjob run -f check.yaml --wait=false -o name)
kubectl khjob wait "$run"
kubectl khjob wait -l kubectl-trio.io/check=dns --timeout 5m
kubectl khjob wait -l kubectl-trio.io/check=dns --min 2
kubectl khjob list -A

sed 's/KuberhealthyJob/KuberhealthyCheck/; s/^  name: dns$/  name: dns-status-internal/; s/^spec:$/spec:\n  runInterval: 1h/' check.yaml | kubectl apply -f -
kubectl khjob run --from-check dns-status-internal -n kuberhealthy --logs
until kubectl khjob status; do sleep 1; done
kubectl khjob status -n kuberhealthy
kubectl khjob migrate -f checks/ > healthchecks.yaml
kubectl get khchecks -A -o yaml | kubectl khjob migrate -f -

# A mock node runs no code, so this check starts and never reports.
kubectl khjob run shop --image kuberhealthy/http-check:v1.5.0 --env CHECK_URL=http://shop &
until kubectl khjob list | grep '^shop-.* Running'; do kill -0 $!; done
stop

kubectl khjob run --image busybox:1.37 --verdict exit-code -- nslookup shop &
until kubectl khjob list | grep '^busybox-.* Running'; do kill -0 $!; done
stop
# Other scripts bring nodes of their own, on which this may not pass.
kubectl khjob run -f check.yaml --each-node --node-selector kubernetes.io/os=linux &
until kubectl khjob list -o wide | grep '^dns-.* Running .* mock-1 '; do kill -0 $!; done
stop

kubectl khjob reap --check-pods --yes
kubectl khjob reap --stuck --dry-run
kubectl khjob reap -A --stuck --orphans --dry-run
kubectl khjob reap --failed-older-than 7d --keep-last 3 --archive runs.jsonl --yes
kubectl delete khchecks,khjobs,jobs,pods --all
