from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from starlette.testclient import TestClient

from keyclips import KeyclipsError, Library
from keyclips.server.http import http_app
from tests.support import programs
from tests.support.clients import connect

TOKEN = "a-long-enough-secret"
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}


def test_sixteen_clients_get_right_answers_from_one_copy_of_each_model(smolvlm, indexed):
    port, scenes = programs.free_port(), ["a rocket", "a cup of coffee", "galaxies", "a cat"]

    def visit(number):
        with connect(f"http://127.0.0.1:{port}/mcp", mode=("auto", "legacy")[number % 2]) as server:
            clips = server.finish("select_key_clips", video=indexed, query=scenes[number % 4])[
                "clips"
            ]
            colours = ["Blue", "Orange"][:: 1 if number % 2 else -1]
            asked = {"question": "What colour is the astronaut's suit?", "options": colours}
            answer = server.finish("answer_question", video=indexed, budget=4, **asked)
        return min(clips, key=lambda clip: clip["rank"])["peak_seconds"] // 8, answer["choice"]

    with programs.listening([*programs.KEYCLIPS, "serve", "--http", "--port", str(port)], port):
        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(visit, range(16))) == [(n % 4, n % 2) for n in range(16)]
        assert len(programs.descendants("keyclips-answer")) == 1
        rebound = HTTPConnection("127.0.0.1", port)
        rebound.request(
            "POST", "/mcp", "{}", {"Host": "evil.test", "Content-Type": "application/json"}
        )
        assert rebound.getresponse().status == 421
        rebound.close()


@pytest.mark.parametrize("given", [{}, {"token": TOKEN}, {"allowed_dirs": "."}])
def test_another_address_demands_a_token_and_folders(given):
    with pytest.raises(KeyclipsError, match=r"KEYCLIPS_TOKEN.*KEYCLIPS_ALLOWED_DIRS"):
        http_app(Library(**given), "0.0.0.0")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://gpu.test:8000"}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Host": "evil.test"}, 421),
        ({"Origin": "http://evil.test"}, 403),
    ],
)
def test_beyond_loopback_the_token_host_and_origin_are_checked(headers, status):
    """In memory: no socket is opened."""
    app = http_app(Library(token=TOKEN, allowed_dirs="."), "0.0.0.0", ["gpu.test"])
    usual = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json, text/event-stream"}
    with TestClient(app, "http://gpu.test:8000") as client:
        assert client.post("/mcp", json=HELLO, headers=usual | headers).status_code == status
