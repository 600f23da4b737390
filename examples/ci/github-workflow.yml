# Copy to .github/workflows/pt2check.yml.
name: pt2check

on:
  pull_request:
  push:
    branches: [main]

jobs:
  verify:
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5

      # Export or download your models into dist/ here.

      # PT2CHECK_SOURCE is a repository variable that holds the git URL of your copy of pt2check.
      - name: Fetch pt2check
        env:
          SOURCE: ${{ vars.PT2CHECK_SOURCE }}
        run: git clone --quiet --depth 1 "$SOURCE" .pt2check

      - id: pt2check
        uses: ./.pt2check
        with:
          paths: dist
          server: ${{ vars.PT2CHECK_SERVER }}
          token: ${{ secrets.PT2CHECK_TOKEN }}

      - if: ${{ !cancelled() && steps.pt2check.outputs.reports }}
        uses: actions/upload-artifact@v4
        with:
          name: pt2check
          path: ${{ steps.pt2check.outputs.reports }}

      # Leave this step out where code scanning is not enabled.
      - if: ${{ !cancelled() && steps.pt2check.outputs.reports }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.pt2check.outputs.reports }}/report.sarif
          # An upload closes the alerts of its category that it lacks, so give each job that uploads one of its own.
          category: pt2check
