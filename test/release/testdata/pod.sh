namespace system
kubectl create deployment manager --image manager --replicas 2
kubectl vk pod wait -n system -l app=manager --min 2 --timeout 2m --dump out/

namespace shop
printf 'e2e:\n\tkubectl run web-0 --image web\n\tkubectl vk pod wait web-0\n' >Makefile
kubectl vk pod trace -A --out run.jsonl --no-restarts --dump out/ -- make e2e
kubectl vk pod why -f run.jsonl
kubectl vk pod latency -f run.jsonl
kubectl vk pod timeline -f run.jsonl -o html > run.html

kubectl apply -f examples/vk/web.yaml
kubectl vk pod wait deploy/web --stable-for 10s --no-restarts
cp examples/vk/web.yaml release.yaml
kubectl vk pod wait --manifest release.yaml
kubectl vk pod why --manifest release.yaml -o markdown
kubectl vk pod why web-0
kubectl vk pod why deploy/web
kubectl vk pod why -A
kubectl vk pod timeline web-0
kubectl vk pod latency -A --group-by node
# On a loaded machine the objective may be missed.
exits 0,3 kubectl vk pod latency -l app=web --slo p99=5s --slo pull:p90=2s

kubectl vk pod dump -n shop --dir out/
kubectl vk pod why -f out/
kubectl vk pod dump deploy/web --dir out/

kubectl create job migrate --image migrate --dry-run=client -o yaml |
	kubectl patch --local -f - -o yaml -p '{"spec":{"template":{"metadata":{"annotations":{"mock.kubectl-trio.io/run-for":"0s"}}}}}' |
	kubectl apply -f -
kubectl vk pod wait job/migrate
kubectl delete pod web-0 --wait=false
kubectl vk pod wait web-0 --for deleted

kubectl apply -f examples/pods/crashing.yaml
kubectl wait pod/checkout --for 'jsonpath={.status.containerStatuses[0].restartCount}=1'
kubectl get pod checkout -o yaml >pod.yaml
kubectl get events -o yaml >events.yaml
kubectl logs checkout >crash.log
exits 3 kubectl vk pod why -f pod.yaml -f events.yaml --previous-log main=crash.log
kubectl delete -f examples/vk/web.yaml -f examples/pods/crashing.yaml
