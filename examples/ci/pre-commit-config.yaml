# Add to .pre-commit-config.yaml, with the git URL or path of your copy of pt2check.
# Then pin it: `pre-commit autoupdate --freeze --repo URL` replaces HEAD with a commit.
repos:
  - repo: https://git.example.com/pt2check.git
    rev: HEAD
    hooks:
      - id: pt2check
        args: [--strict]
