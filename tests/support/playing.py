"""Asking a player without a socket."""

import asyncio

from support.runs import JSON, URL, as_bytes
from wiretape_protocols.wire.urls import parse_url
from wiretape_replay.matching.incoming import Incoming
from wiretape_replay.matching.miss import Miss
from wiretape_replay.playback.options import PlayOptions
from wiretape_replay.playback.player import Player
from wiretape_replay.tap.request import Head


def player_of(*runs, **options):
    return Player(runs, PlayOptions(**options), lambda name: f"record {name}", lambda miss: None)


def incoming(body, url=URL, headers=JSON, method="POST"):
    return Incoming(Head(method, parse_url(url), tuple(headers)), as_bytes(body))


def ask(player, body, **head):
    """The answer's body, or the miss."""
    request = incoming(body, **head)
    outcome = player.play_at_once(request) or asyncio.run(player.play(request))
    if isinstance(outcome, Miss):
        return outcome
    return b"".join(data for _, data in outcome.reply(outcome.step.response).chunks)
