# Copy to .github/workflows/ in a project whose runs are committed in recordings/. It needs no provider's key.
# Keep the job that fits your tests.
name: Tests
on: [push, pull_request]
permissions:
  contents: read

jobs:
  # With the npm package, which package.json names by a path or a packed file in your repository.
  node:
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
          npm install
          npm test

  # With the control API, as in any language that has no client.
  go:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-go@v5
        with:
          go-version: stable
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

          go test -count=1 ./...

          # It exits with 3 if a tap that was left open had diverged.
          kill "$server"
          wait "$server"
