# GitLab needs a shell, which our image lacks, so build khjob-ci from one that has it:
#
#   FROM alpine:3
#   COPY --from=registry.example.com/kubectl-trio:latest /usr/local/bin/kubectl-khjob /usr/local/bin/
checks:
  stage: .post
  image: registry.example.com/khjob-ci:latest
  timeout: 15m
  script:
    # KUBECONFIG is a CI/CD variable of type File.
    - kubectl-khjob run -f checks/ -n shop --timeout 10m --junit report.xml --dump evidence
  artifacts:
    when: always
    paths: [evidence/]
    reports:
      junit: report.xml
