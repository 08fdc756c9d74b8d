"""The signatures that a store keeps beside the runs that it imported."""

from dataclasses import asdict
from pathlib import Path

import orjson

from wiretape_protocols.wire.user_text import decode_text
from wiretape_sharing.signing.statement import Signature
from wiretape_store import files
from wiretape_store.errors import Damage
from wiretape_store.sidecars.run_rules import file_name
from wiretape_store.store import Store

FOLDER = "signatures"


def path(store: Store, run_id: str) -> Path:
    return store.root / FOLDER / file_name(run_id)


def read(store: Store, run_id: str) -> list[Signature]:
    file = path(store, run_id)
    try:
        return [Signature.from_json(fields) for fields in orjson.loads(decode_text(file.read_bytes()))]
    except FileNotFoundError:
        return []
    except (TypeError, ValueError) as error:
        raise Damage(f"{file} is damaged: {error}. Import its bundle again") from None


def add(store: Store, run_id: str, signature: Signature) -> None:
    """Beside those that are there, so that a later bundle cannot displace a good one."""
    try:
        known = read(store, run_id)
    except Damage:
        known = []
    if signature not in known:
        file = path(store, run_id)
        file.parent.mkdir(exist_ok=True)
        text = orjson.dumps([asdict(each) for each in (*known, signature)], option=orjson.OPT_APPEND_NEWLINE)
        files.write_atomically(file, text, durable=True)
        files.sync_folder(file.parent)
