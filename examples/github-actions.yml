# Copy to .github/workflows/ in a project whose runs are committed in recordings/. It needs no provider's key.
name: Tests
on: [push, pull_request]
permissions:
  contents: read

jobs:
  replay:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install wiretape
        env:
          # A repository variable: git+URL@COMMIT, or the path of a copy in your repository. It is not on PyPI.
          SOURCE: ${{ vars.WIRETAPE_SOURCE }}
        run: pip install "${SOURCE:?set the repository variable WIRETAPE_SOURCE}"
      - name: Test
        run: |
          ready="$RUNNER_TEMP/wiretape.json"
          wiretape serve --listen 127.0.0.1:0 --ready-file "$ready" &
          server=$!
          trap 'kill "$server" 2>/dev/null || true' EXIT
          until [ -e "$ready" ]; do kill -0 "$server"; sleep 0.1; done
          CONTROL_URL=$(python -c 'import json, sys; print(json.load(sys.stdin)["url"])' < "$ready")
          export CONTROL_URL

          node --test  # or: go test -count=1 ./...

          # It exits with 3 if a tap that was left open had diverged.
          kill "$server"
          wait "$server"
