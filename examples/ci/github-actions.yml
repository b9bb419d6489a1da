# Copy to .github/workflows/. It runs the scenarios in `scenarios/`, and fails if an expectation does.
name: resilience
on: [pull_request]

env:
  TIPOVER_GIT: ${{ vars.TIPOVER_GIT }} # the URL of your copy of Tipover
  TIPOVER_REV: ${{ vars.TIPOVER_REV }} # the commit to use

jobs:
  scenarios:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/tipover
          key: tipover-${{ runner.arch }}-${{ vars.TIPOVER_REV }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$TIPOVER_GIT" --rev "$TIPOVER_REV" tipover
      - name: Run the scenarios
        run: tipover run scenarios --seeds 5 --junit junit.xml --html report.html --markdown "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: tipover
          path: |
            junit.xml
            report.html
