import stat
from contextlib import contextmanager

import httpx
import pytest

from fogran.cloud.app import cloud_app
from fogran.errors import InputError
from fogran.rest.access import Access, url_of
from fogran.rest.app import serving
from fogran.wire.keys import Keys, make_keys

FILE = "/api/v1/files/1?size_bytes=8"


@contextmanager
def cloud(access):
    with (
        access.listen() as listener,
        serving(cloud_app(access), listener),
        httpx.Client(base_url=url_of(listener), trust_env=False, timeout=30) as http,
    ):
        yield http


def test_other_pages_hosts_and_testbeds_are_refused():
    with cloud(Access(testbed="ours", allowed_hosts=("Lab.example",))) as http:
        for headers, status in [
            ({}, 200),
            ({"host": "localhost:1"}, 200),
            ({"host": "[::1]:1"}, 200),
            ({"host": "fap-12:8000"}, 200),
            ({"host": "lab.example"}, 200),
            ({"host": "other.example"}, 403),
            ({"host": "localhost.other.example"}, 403),
            ({"origin": str(http.base_url).rstrip("/")}, 200),
            ({"origin": "http://127.0.0.1:1"}, 403),
            ({"origin": "null"}, 403),
            ({"x-fogran-testbed": "theirs"}, 409),
        ]:
            assert http.get(FILE, headers=headers).status_code == status, headers


def test_limits_hold_for_bodies_of_unstated_length_and_for_files():
    with cloud(Access()) as http:
        json_type = {"content-type": "application/json"}
        assert (
            http.post(
                "/api/v1/files", content=iter([b" " * 2**19] * 3), headers=json_type
            ).status_code
            == 413
        )
        assert (
            http.post("/api/v1/files", json=[{"file": 0, "size_bytes": 2**26}] * 2).status_code
            == 413
        )


def test_with_keys_all_but_the_health_check_needs_the_token(tmp_path):
    make_keys(tmp_path)
    keys = Keys.read(tmp_path)
    with cloud(Access(keys=keys)) as http:
        assert http.get("/healthz").status_code == 200
        assert http.get(FILE).status_code == http.get("/metrics").status_code == 401
        assert http.get(FILE, headers={"authorization": "Bearer wrong"}).status_code == 401
        assert http.get(FILE, headers={"authorization": f"Bearer {keys.token}"}).status_code == 200
        assert http.get(FILE, auth=("anyone", keys.token)).status_code == 200
    assert keys.token not in repr(Access(keys=keys))
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}
    with pytest.raises(InputError, match="already holds keys"):
        make_keys(tmp_path)


def test_a_bind_beyond_loopback_needs_keys_or_a_private_network():
    with pytest.raises(InputError, match=r"--keys.*--private-network"):
        Access(bind="0.0.0.0")
    assert Access(bind="0.0.0.0", private_network=True).keys is None
