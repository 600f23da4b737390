# Add to .pre-commit-config.yaml, with the git URL or path of your copy of pt2check and one of its tags or commits.
repos:
  - repo: https://git.example.com/pt2check.git
    rev: v0.1.0
    hooks:
      - id: pt2check
        args: [--strict]
