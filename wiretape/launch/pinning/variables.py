"""Variables that a run keeps for its replay. A run may come from a stranger, so it cannot set just any."""

import re
from collections.abc import Iterable, Mapping

from wiretape.console import say
from wiretape.launch.trust import CA_VARIABLES
from wiretape_protocols.errors import UsageError
from wiretape_store.format.lines import Note
from wiretape_store.redaction import credentials, placeholders
from wiretape_store.redaction.policy import LATEST_RULES
from wiretape_store.redaction.rules import rulebook

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
_MAX_SIZE = 32_000

# Each can choose the code that runs, the files that are read or written, or the way round the tap.
_FORBIDDEN_PREFIXES = (
    "WIRETAPE LD_ DYLD_ GLIBC_ GCONV_ MALLOC_ FAKETIME NO_FAKE BASH ZSH PROMPT_COMMAND LESSOPEN XDG_ SUDO_ SSH_ GIT_ "
    "PYTHON _PYTHON __PYVENV PYTEST_ PYENV_ PIP_ PIPX_ UV_ CONDA POETRY_ COVERAGE_ DJANGO_SETTINGS FLASK_APP "
    "NODE_ NPM_ YARN_ PNPM_ COREPACK_ NVM_ BUN_ DENO_ TS_NODE TSX_ ESBUILD_ ELECTRON_ PLAYWRIGHT_ PUPPETEER_ "
    "JAVA _JAVA JDK_ JVM_ MAVEN_ GRADLE_ PERL RUBY GEM_ BUNDLE_ LUA PHP DOTNET_ CORECLR_ COR_ COMPLUS_ CGO_ "
    "CARGO RUSTC RUSTUP RUSTDOC MAKE CMAKE DOCKER_ KUBE OPENSSL SSL CURL WGET GRPC_ GTK_ QT_ GIO_ DBUS_ KRB5 RES_ "
    "AWS_CONTAINER_ AWS_EC2_METADATA GCE_ NO_GCE_"
)
_FORBIDDEN_SUFFIXES = (
    "PATH HOME DIR DIRS ROOT FILE CONFIG CONF _RC OPTS OPTIONS ARGS COMMAND CMD EXEC EXECUTABLE BIN BINARY "
    "SHELL EDITOR PAGER BROWSER ASKPASS PRELOAD PLUGINS MODULE HOOK SCRIPT CERT CERTS BUNDLE VERIFY CREDENTIALS"
)
_FORBIDDEN_NAMES = (
    "ENV IFS PS0 PS1 PS2 PS3 PS4 PWD OLDPWD TMP TEMP VISUAL COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA "
    "LESS LESSCLOSE VIRTUAL_ENV CC CXX CPP LD AR HOSTALIASES LOCALDOMAIN NETRC INPUTRC TERMINFO TERMCAP DISPLAY "
    "GOENV GODEBUG GOTOOLCHAIN GOINSECURE GOSUMDB GOPRIVATE GOCACHE GOCACHEPROG GOMODCACHE GOWORK GOAUTH"
)
_ADDRESS = re.compile(r"(?i)(?:URL|URI|ENDPOINT|HOST|BASE|ADDR|ADDRESS|SERVER|DSN)S?(?:_|$)")
_CREDENTIAL = re.compile(
    r"(?i)(?:KEY|TOKEN|(?:^|_)(?:AUTH|AUTHORIZATION|PASS|PWD|PAT|JWT|DSN|SALT|PIN))(?:_|\d|$)"
    r"|(?:API|ACCESS|PRIVATE)_?KEYS|(?:API|ACCESS|AUTH)_?TOKENS|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|BEARER"
)


def keep(names: Iterable[str], environment: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The fields of an `env` line."""
    kept = {}
    for name in names:
        if not _NAME.fullmatch(name):
            raise UsageError("--env takes a variable's name alone, such as --env REGION")
        if _is_forbidden(name):
            raise UsageError(f"--env {name}: a run may not set this variable, so set it yourself when you replay")
        value = environment.get(name)
        if value is None:
            say(f"{name} is not set, so it is not kept")
        elif _CREDENTIAL.search(name):
            kept[name] = credentials.PLACEHOLDER
        elif _is_sound(value):
            kept[name] = credentials.Cleaner([rulebook(LATEST_RULES)]).url(value)
        else:
            raise UsageError(f"--env {name}: only UTF-8 text of up to {_MAX_SIZE} characters can be kept")
    return {"variables": kept}


def restore(notes: Iterable[Note], environment: Mapping[str, str], *, goes_live: bool) -> dict[str, str]:
    restored = {}
    for note in notes:
        kept = note.fields.get("variables")
        for name, value in kept.items() if isinstance(kept, dict) else ():
            if not _NAME.fullmatch(name) or _is_forbidden(name) or not _is_sound(value):
                say(f"the run may not set {name[:128]}, so it is left as it is")
            elif environment.get(name) == value:
                continue
            elif goes_live and (_ADDRESS.search(name) or "://" in value):
                say(f"{name} is not restored: it could send live traffic, and your credentials, anywhere")
            elif _CREDENTIAL.search(name) or placeholders.ANY.search(value.encode()):
                if name not in environment:  # A client may refuse to start without one.
                    restored[name] = credentials.PLACEHOLDER if _CREDENTIAL.search(name) else value
            else:
                restored[name] = value
    if restored:
        say(f"restored from the run: {', '.join(restored)}")
    return restored


def _is_forbidden(name: str) -> bool:
    name = name.upper()
    return name != "NODE_ENV" and (
        name.startswith(tuple(_FORBIDDEN_PREFIXES.split()))
        or name.endswith(tuple(_FORBIDDEN_SUFFIXES.split()))
        or name in (*_FORBIDDEN_NAMES.split(), *CA_VARIABLES)
        or "PROXY" in name
        or (name.endswith("FLAGS") and not name.endswith("_FLAGS"))  # A compiler's, as against FEATURE_FLAGS.
    )


def _is_sound(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _MAX_SIZE and not re.search("[\0\ud800-\udfff]", value)
