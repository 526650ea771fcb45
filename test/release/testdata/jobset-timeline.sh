namespace jobset-timeline

kubectl vk pod trace --out run.jsonl -- kubectl jobset submit -f examples/jobset/training.yaml --wait
kubectl jobset timeline training
kubectl jobset timeline training -f run.jsonl -o html > run.html
grep -q 'all pods ran for' run.html
