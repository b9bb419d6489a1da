# Copy to .github/workflows/. It splits a folder of scenarios over four machines, and joins the parts.
name: resilience
on: [pull_request]

env:
  TIPOVER_GIT: ${{ vars.TIPOVER_GIT }} # the URL of your copy of Tipover

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - run: cargo install --locked --git "$TIPOVER_GIT" --root . tipover
      - uses: actions/upload-artifact@v4
        with: { name: tipover, path: bin/tipover }

  part:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        part: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: tipover }
      # The joined report gives the verdict, so only bad input, exit 2, fails a part.
      - run: |
          chmod +x tipover
          ./tipover run scenarios --seeds 100 --shard "$PART/4" --json "part-$PART.json" || [ $? -ne 2 ]
        env:
          PART: ${{ matrix.part }}
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.part }}
          path: part-*.json

  join:
    needs: part
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - run: |
          chmod +x tipover
          ./tipover report part-*.json --markdown "$GITHUB_STEP_SUMMARY"
