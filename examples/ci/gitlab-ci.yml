# Add to .gitlab-ci.yml, after a job that leaves your models in dist/ as artifacts.
# CI/CD variables: PT2CHECK_SOURCE (the git URL of your copy of pt2check), and for a server
# PT2CHECK_SERVER and PT2CHECK_TOKEN (masked).
pt2check:
  stage: test
  image: python:3.12
  before_script:
    - python3 -m venv .pt2check
    - .pt2check/bin/pip install --quiet "git+$PT2CHECK_SOURCE"
  script:
    - >-
      .pt2check/bin/pt2check verify dist ${PT2CHECK_SERVER:+--server "$PT2CHECK_SERVER"}
      --report gitlab=pt2check-quality.json --report junit=pt2check.xml --report html=pt2check.html
  artifacts:
    when: always
    expose_as: pt2check report
    paths: [pt2check.html]
    reports:
      codequality: pt2check-quality.json
      junit: pt2check.xml
