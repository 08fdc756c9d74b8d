# shellcheck shell=sh
# Sourced by the scripts beside it. The JavaScript client's linter and test runners come from npm.

# Those tools need Node 20.19. The client itself runs on any Node 20.
_wt_has_node() {
    command -v npm >/dev/null &&
        node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b < 20019 ? 1 : 0)' 2>/dev/null
}

# Puts a Node on PATH, from conda-forge or Debian if there is none, and brings clients/js/node_modules up to date.
_wt_node() {
    # shellcheck disable=SC2154
    _wt_package="$_wt_root/clients/js"
    if ! _wt_has_node && command -v micromamba >/dev/null; then
        if [ ! -x "$_wt_root/.venv-node/bin/node" ]; then
            echo "wiretape: installing Node for the JavaScript client" >&2
            micromamba create --yes --quiet --prefix "$_wt_root/.venv-node" --override-channels --channel conda-forge \
                nodejs=20 </dev/null >&2
        fi
        PATH="$_wt_root/.venv-node/bin:$PATH"
    fi
    _wt_has_node || _wt_debian "the JavaScript client" node=nodejs npm=npm
    if ! _wt_has_node; then
        echo "wiretape: the JavaScript client's checks need npm and Node 20.19 or later" >&2
        [ -z "${CI:-}" ] || exit 2
        return
    fi
    _wt_stamp=$({ node --version && cat "$_wt_package/package.json"; } | cksum)
    [ "$(cat "$_wt_package/node_modules/.built-for" 2>/dev/null)" != "$_wt_stamp" ] || return 0
    echo "wiretape: installing the JavaScript client's tools" >&2
    (cd "$_wt_package" && npm install --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error) </dev/null >&2
    echo "$_wt_stamp" >"$_wt_package/node_modules/.built-for"
}

_wt_lint_javascript() {
    _wt_has_node || return 0
    (cd "$_wt_package" && npm run --silent lint)
    (cd "$_wt_root" && "$_wt_package/node_modules/.bin/eslint" --config scripts/eslint-viewer.mjs wiretape/viewer/static)
}
