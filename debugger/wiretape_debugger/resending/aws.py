"""Signing a call to Bedrock, if botocore is installed."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from wiretape_debugger.resending.keys import is_at
from wiretape_debugger.resending.outgoing import Outgoing
from wiretape_protocols.errors import UsageError
from wiretape_protocols.providers.bedrock_converse import BEDROCK_HOST
from wiretape_protocols.wire.headers import Headers


def signature(request: Outgoing, environment: Mapping[str, str]) -> Headers:
    """Empty for any other host, and when there is nothing to sign with."""
    if not is_at(request.url, BEDROCK_HOST):
        return ()
    try:
        auth, requests, errors = (import_module(f"botocore.{name}") for name in ("auth", "awsrequest", "exceptions"))
    except ImportError:
        return ()
    signed = {name: value for name, value in request.headers if name.lower().startswith(("x-amz", "content-type"))}
    message = requests.AWSRequest(request.method, str(request.url), signed, request.body)
    try:
        if (credentials := _credentials(environment)) is None:
            return ()
        auth.SigV4Auth(credentials, "bedrock", request.url.host.split(".")[1]).add_auth(message)
    except (errors.BotoCoreError, errors.ClientError) as error:
        raise UsageError(f"cannot get AWS credentials: {error}") from None
    return tuple((name, value) for name, value in message.headers.items() if name not in signed)


def _credentials(environment: Mapping[str, str]) -> Any:
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    key, secret, token = (environment.get(name, "").strip() for name in names)
    if key and secret:
        return import_module("botocore.credentials").Credentials(key, secret, token or None)
    session = import_module("botocore.session").Session()
    for role in ("container-role", "iam-role"):  # The machine's own identity is not the user's to spend by default.
        session.get_component("credential_provider").remove(role)
    return session.get_credentials()
