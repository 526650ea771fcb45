kubectl vk pod causes
kubectl vk pod causes oom-killed
