namespace jobset

kubectl jobset version
kubectl jobset completion script
kubectl jobset completion install

kubectl jobset submit -f examples/jobset/failing.yaml --dry-run=server
kubectl jobset submit -f examples/jobset/sweep.yaml
kubectl jobset submit -f examples/jobset/training.yaml
kubectl jobset scale training --pods 4
kubectl jobset describe training -o wide
kubectl jobset list
kubectl jobset list -A -o wide
kubectl jobset submit -f examples/jobset/pipeline.yaml --logs
kubectl jobset logs pipeline -r workers --pod-index 0 --tail 20
kubectl jobset logs training -f
kubectl jobset wait training --timeout 2h --dump evidence
kubectl jobset why training
kubectl jobset why training -o jsonpath='{.findings[0].cause}'
kubectl jobset restart training --yes

kubectl jobset wait sweep --for ready
kubectl jobset scale sweep --replicas 4 --dry-run=server
kubectl jobset scale sweep --replicas 4 --yes
kubectl jobset describe sweep
kubectl jobset scale sweep -r trials --replicas 1 --current-replicas 4 --yes
kubectl jobset suspend sweep
kubectl jobset resume sweep --timeout 5m
kubectl jobset restart sweep
kubectl delete jobsets --all --cascade=foreground
