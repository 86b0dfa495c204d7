"""Proxies and certificates come from the environment."""

import shutil
import ssl
import subprocess

import pytest

from sov33.backends.endpoint import pool
from tests.conftest import need
from tests.in_process import right, run, sums
from tests.scripted_server import ScriptedServer


@pytest.fixture(autouse=True)
def environment(home, monkeypatch):
    monkeypatch.setattr(pool, "FIRST_WAIT", 0.005)
    monkeypatch.setenv("SOV33_API_KEY", "secret-for-model")
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.mark.parametrize(
    ("variable", "exempt", "proxied"),
    [
        ("HTTP_PROXY", "", True),
        ("ALL_PROXY", "localhost,10.0.0.0/8", True),
        ("HTTPS_PROXY", "", False),
        ("HTTP_PROXY", "localhost, 127.0.0.1", False),
        ("HTTP_PROXY", "127.0.0.0/8", False),
        ("HTTP_PROXY", "*", False),
    ],
)
def test_which_requests_go_through_a_proxy(tmp_path, monkeypatch, variable, exempt, proxied):
    with ScriptedServer(right) as proxy, ScriptedServer(right) as server:
        monkeypatch.setenv(variable, f"127.0.0.1:{proxy.port}")
        monkeypatch.setenv("NO_PROXY", exempt)
        assert run("gsm8k", server, data=sums(tmp_path, 1))[0].root
    assert (len(proxy.calls), len(server.calls)) == (proxied, not proxied)


@pytest.mark.parametrize(
    ("scheme", "words"), [("http", "proxy answered HTTP 407"), ("socks5", "not an HTTP proxy")]
)
def test_a_tunnel_hides_the_key_and_an_error_the_password(
    tmp_path, home, monkeypatch, scheme, words
):
    with ScriptedServer(right) as proxy, ScriptedServer(right) as server:
        monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://me:secret-password@127.0.0.1:{proxy.port}")
        report, _ = run("gsm8k", f"https://127.0.0.1:{server.port}", data=sums(tmp_path, 1))
    assert words in report.run.message
    assert all("proxy-authorization" in call.headers for call in proxy.calls)
    assert "secret-for-model" not in str(proxy.calls)
    assert not [it for it in home.rglob("*") if it.is_file() and b"secret-" in it.read_bytes()]


def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    need(shutil.which("openssl"), "openssl, which makes a certificate, is absent")
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with ScriptedServer(right, tls=tls) as server:
        report, _ = run("gsm8k", server, data=sums(tmp_path, 1))
        assert "certificate verify failed" in report.run.message
        assert not server.calls
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert run("gsm8k", server, data=sums(tmp_path, 1))[0].root
