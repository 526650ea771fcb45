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
kubectl jobset autoscale training --min 2 --max 8
kubectl jobset why training
kubectl jobset why training -o jsonpath='{.findings[0].cause}'
kubectl jobset restart training --yes

kubectl jobset wait sweep --for ready
kubectl jobset scale sweep --pods max --dry-run=server
kubectl jobset scale sweep --replicas 4 --dry-run=server
kubectl jobset scale sweep --replicas 4 --yes
kubectl jobset describe sweep
kubectl jobset scale sweep -r trials --replicas 1 --current-replicas 4 --yes
kubectl jobset suspend sweep
kubectl jobset resume sweep --timeout 5m
kubectl jobset restart sweep
kubectl jobset create llm --image example.com/train:1 --pods 2 --dry-run=client -o yaml
kubectl jobset create llm --image example.com/train:1 --pods 2 --gpus 8 -- torchrun train.py
kubectl jobset delete sweep
kubectl jobset delete training pipeline --ignore-not-found
kubectl delete jobsets --all --cascade=foreground
