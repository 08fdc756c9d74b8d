# shellcheck shell=sh
# Sourced by the scripts beside it, which set _wt_root to the checkout.
# Names begin with _wt_ because assigning to one that the user exported would change it for their command.

_wt_venv="${_wt_root:?}/.venv"

_wt_usable() {
    "$1" -I -c 'import sys; sys.exit(1) if sys.version_info < (3, 12) else print(sys.executable)' 2>/dev/null
}

# Prints the path of a Python 3.12 or later.
_wt_find_python() (
    if [ -n "${WIRETAPE_PYTHON:-}" ]; then
        _wt_usable "$WIRETAPE_PYTHON" && exit
        echo "wiretape: WIRETAPE_PYTHON names $WIRETAPE_PYTHON, which is not Python 3.12 or later" >&2
        exit 2
    fi
    cd "$_wt_root" || exit 2 # pyenv's shims and uv read .python-version from the current folder.
    # The shims all fail when pyenv lacks that very version, so its folders are tried as well.
    for candidate in python3.12 python3.13 python3.14 python3 python \
        "${PYENV_ROOT:-${HOME:-}/.pyenv}"/versions/3.1[2-9]*/bin/python3 "$_wt_venv/bin/python"; do
        _wt_usable "$candidate" && exit
    done
    _wt_usable "$(uv python find '>=3.12' 2>/dev/null)" && exit
    echo "wiretape: found no Python 3.12 or later. Install one (uv python install 3.12, or pyenv install 3.12)," \
        "or name it in WIRETAPE_PYTHON" >&2
    exit 2
)

# Brings .venv up to date. $1 is "run" for what wiretape needs, or "test" for the test tools too.
_wt_environment() {
    _wt_stamp=$({ echo "$_wt_root" && cat "$_wt_root/pyproject.toml" "$_wt_root/constraints.txt"; } | cksum)
    if [ -x "$_wt_venv/bin/python" ] && [ "$(cat "$_wt_venv/built-for-$1" 2>/dev/null)" = "$_wt_stamp" ]; then
        return
    fi
    _wt_python=$(_wt_find_python </dev/null) || exit 2
    # stdin and stdout belong to the user's command.
    "$_wt_python" -I "$_wt_root/scripts/_build_environment.py" "$1" "$_wt_stamp" </dev/null >&2 || exit 2
}
