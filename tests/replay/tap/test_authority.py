"""A kept CA keeps the certificates that it issues."""

import os
import ssl
from datetime import timedelta

import pytest

from wiretape_replay.tap import authority as module
from wiretape_replay.tap.authority import Authority

PROTOCOLS = ("http/1.1",)


@pytest.fixture
def kept():
    return Authority.create(timedelta(days=1)).to_file()


def certificate_shown(kept, folder, host):
    """What a new tap shows to a client that checks it."""
    authority = Authority.from_file(kept, leaves=folder)
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    trusting = ssl.create_default_context(cadata=authority.certificate_pem.decode())
    client = trusting.wrap_bio(down, up, server_hostname=host)
    server = authority.server_context(host, PROTOCOLS).wrap_bio(up, down, server_side=True)
    for side in (client, server):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    return client.getpeercert(binary_form=True)


def test_the_next_tap_shows_the_same_certificate_whose_key_only_the_user_can_read(kept, tmp_path):
    folder = tmp_path / "leaves"
    assert certificate_shown(kept, folder, "a.test") == certificate_shown(kept, folder, "a.test")
    (file,) = folder.iterdir()
    assert os.name == "nt" or (file.stat().st_mode & 0o777, folder.stat().st_mode & 0o777) == (0o600, 0o700)


@pytest.mark.parametrize("damage", [lambda data: data[:-60] + b"A" + data[-59:].swapcase(), lambda data: b""])
def test_a_damaged_certificate_is_issued_again(kept, tmp_path, damage):
    first = certificate_shown(kept, tmp_path, "a.test")
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert first != certificate_shown(kept, tmp_path, "a.test") == certificate_shown(kept, tmp_path, "a.test")


def test_another_ca_does_not_take_over_the_certificates(kept, tmp_path):
    other = Authority.create(timedelta(days=1)).to_file()
    assert certificate_shown(kept, tmp_path, "a.test") != certificate_shown(other, tmp_path, "a.test")


def test_a_folder_that_cannot_be_written_stops_nothing(kept, tmp_path):
    (tmp_path / "file").touch()
    assert certificate_shown(kept, tmp_path / "file" / "leaves", "a.test")


def test_the_folder_does_not_grow_for_ever(kept, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_MAX_HOSTS", 3)
    for number in range(8):
        certificate_shown(kept, tmp_path, f"{number}.test")
    assert 0 < len(list(tmp_path.iterdir())) <= 3
