namespace readme

kubectl apply -f examples/pods/crashing.yaml
kubectl wait pod/checkout --for 'jsonpath={.status.containerStatuses[0].restartCount}=1'
exits 3 kubectl vk pod why checkout

kubectl jobset submit -f examples/jobset/training.yaml
kubectl jobset scale training --pods 4

kubectl khjob run -f examples/khjob/pass.yaml
kubectl delete pod checkout
