# shellcheck shell=sh
# Sourced by the scripts beside it. The viewer is tested in Debian's Chromium.

# Installs it where apt has it and no password is needed. Elsewhere its tests skip, or in CI fail.
_wt_chromium() (
    command -v chromium >/dev/null && exit
    # Ubuntu's package of that name only installs a snap.
    command -v apt-get >/dev/null && grep -qs '^ID=debian' /etc/os-release || exit 0
    if [ "$(id -u)" = 0 ]; then root=; elif sudo -n true 2>/dev/null; then root='sudo -n'; else exit 0; fi
    echo "wiretape: installing Chromium for the viewer's tests" >&2
    # shellcheck disable=SC2086
    { $root apt-get update -qq &&
        $root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } \
        </dev/null >/dev/null || echo "wiretape: could not install Chromium" >&2
)
