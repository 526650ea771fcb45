kubectl vk version
kubectl vk completion script
kubectl vk completion install

kubectl vk providers
kubectl vk providers mock
kubectl vk providers check mock

kubectl vk target -f examples/vk/web.yaml --node mock-1 | kubectl apply -f -
kubectl vk pod wait deploy/web
kubectl vk list
kubectl vk list --provider mock -o wide
kubectl vk describe mock-1
kubectl vk top --sort-by cpu
kubectl vk doctor
kubectl vk doctor mock-1 -n default
kubectl vk prune --dry-run
kubectl vk prune --older-than 1d --yes

# The sandbox has no real node, so the serving pod stays unscheduled, with no log, and this shell runs its command.
kubectl vk create edge --provider mock --image kubectl-trio:v1 --dry-run=client -o yaml
kubectl vk create edge --provider mock --image registry.example.com/kubectl-trio:v1 &
creation=$!
until pod=$(kubectl get pods -l kubectl-trio.io/node=edge -o 'jsonpath={.items[0].metadata.name}'); do kill -0 $creation; done
POD_NAME=$pod POD_NAMESPACE=default kubectl vk run edge --provider mock --keep-node &
wait $creation
exits 1 kubectl vk logs edge --tail 50
exits 1 kubectl vk logs edge --previous
kubectl vk delete edge --dry-run
stop
kubectl vk delete edge --yes

kubectl vk cordon mock-1
kubectl vk cordon --provider mock
kubectl vk uncordon mock-1
kubectl delete poddisruptionbudget web
kubectl vk drain mock-1 --dry-run
kubectl vk drain mock-1 --ignore-daemonsets --force --yes
kubectl delete deployment web

kubectl vk run test --provider mock &
kubectl wait --for=create node/test --timeout 2m
stop
kubectl vk run sim --provider mock --count 100 --cpu 8 --resource nvidia.com/gpu=1 --no-taint &
kubectl wait --for=create node/sim-99 --timeout 2m
stop
# The tests listen on loopback only.
# not run: kubectl vk run test --provider mock --address 192.0.2.10 --port 10250
