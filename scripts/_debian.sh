# shellcheck shell=sh
# Sourced by the scripts beside it. Installs the Debian packages that tests need.

# $1 says what they are for, and each other argument is PROGRAM=PACKAGE. Installs the packages whose program is
# missing, where apt has them and no password is needed. Elsewhere the tests say what they lack.
_wt_debian() (
    purpose=$1 packages=
    shift
    for pair; do command -v "${pair%=*}" >/dev/null || packages="$packages ${pair#*=}"; done
    [ -n "$packages" ] && command -v apt-get >/dev/null || exit 0
    if [ "$(id -u)" = 0 ]; then root=; elif sudo -n true 2>/dev/null; then root='sudo -n'; else exit 0; fi
    echo "wiretape: installing$packages for $purpose" >&2
    # shellcheck disable=SC2086
    { $root apt-get update -qq &&
        $root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages; } \
        </dev/null >/dev/null || echo "wiretape: could not install$packages" >&2
)

# Without it the viewer's tests skip, or in CI fail.
_wt_chromium() {
    # Ubuntu's package of that name only installs a snap.
    ! grep -qs '^ID=debian' /etc/os-release || _wt_debian "the viewer's tests" chromium=chromium
}

_wt_agent_tools() {
    _wt_debian "the tests of real agents" faketime=faketime git=git ip=iproute2 npm=npm pgrep=procps unshare=util-linux
}
