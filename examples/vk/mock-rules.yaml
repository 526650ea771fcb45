# kubectl vk run test --provider mock --count 3 --mock-zones a,b,c --mock-rules mock-rules.yaml
seed: 7
pods:
- selector: batch.kubernetes.io/job-name
  set: {run-for: 20s, log: "epoch 1\nepoch 2"}
- image: "*/trainer"
  probability: 0.1
  set: {fail: oom-killed}
- namespace: shop
  labels: {app: web}
  set: {start-delay: 5s, cpu: 250m}
nodes:
- zone: b
  after: 2m
  for: 5m
  fail: unreachable
- probability: 0.2
  after: 10m
  fail: reclaimed
