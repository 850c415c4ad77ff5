"""One kubeconfig leads a task and the real kubectl to the same user, or stops both."""

import base64
import select
import socket
import socketserver
import sys
import threading

import pytest
import trustme

from tests.support.proxy import Proxy


def trust(pem):
    return {"certificate-authority-data": base64.b64encode(pem.bytes()).decode()}


@pytest.mark.parametrize("trusted", ["root", "intermediate", "the server's own"])
def test_any_certificate_of_the_chain_may_be_the_ca(cluster, both, save, trusted):
    root = trustme.CA()
    intermediate = root.create_child_ca()
    served = intermediate.issue_cert("127.0.0.1")
    pem = {"root": root.cert_pem, "intermediate": intermediate.cert_pem}.get(trusted, served.cert_chain_pems[0])
    with Proxy(cluster, certificate=served) as front:
        assert both(save(server=front.url, **trust(pem)))["username"] == "admin"


def test_another_intermediate_of_the_same_root_is_not_trusted(cluster, who, kubectl, save):
    root = trustme.CA()
    with Proxy(cluster, certificate=root.create_child_ca().issue_cert("127.0.0.1")) as front:
        path = save(server=front.url, **trust(root.create_child_ca().cert_pem))
        assert "not trusted" in who(kubeconfig=path, fails=True)["msg"]
        assert "unknown authority" in kubectl(path, fails=True)
    assert front.requests == []


@pytest.mark.parametrize("blank", ["exec", "auth-provider", "tokenFile", "as", "as-groups", "client-key-data"])
def test_a_null_field_is_not_set(cluster, both, save, certificate, blank):
    user = {"client-certificate": certificate["cert_file"], "client-key": certificate["key_file"], "token": ""}
    path = save({**user, blank: None}, **{"proxy-url": "", "tls-server-name": None, "certificate-authority": ""})
    assert both(path)["username"] == "certified"


@pytest.mark.parametrize(("content", "user"), [("{user}\n", "user"), ("\n", "admin"), (None, "admin")])
def test_a_token_file_outranks_a_token_while_it_can_be_read(cluster, both, save, tmp_path, content, user):
    if content:
        (tmp_path / "token").write_text(content.format(user=cluster.tokens["user"]))
    assert both(save({"token": cluster.tokens["admin"], "tokenFile": "token"}))["username"] == user


def test_an_empty_token_file_alone_is_an_error(who, kubectl, save, tmp_path):
    (tmp_path / "token").touch()
    path = save({"tokenFile": "token"})
    assert "token: it is empty" in who(kubeconfig=path, fails=True)["msg"]
    kubectl(path, fails=True)


def test_a_uid_and_extra_fields_are_impersonated(cluster, both, who, save):
    extra = {"example.com/team%": ["ml", "研究"], "scopes": ["view"]}
    path = save({"token": cluster.tokens["admin"], "as": "José", "as-uid": "42", "as-user-extra": extra})
    found = both(path)
    assert (found["username"], found["uid"], found["extra"]) == ("José", "42", extra)
    assert not {"uid", "extra"} & set(who(kubeconfig=path, impersonate_user="ada"))


@pytest.mark.parametrize("field", [{"as-uid": "42"}, {"as-groups": ["a"]}, {"as-user-extra": {"a": ["b"]}}])
def test_impersonation_needs_a_user(cluster, who, kubectl, save, field):
    path = save({"token": cluster.tokens["admin"], **field})
    assert "only with a user" in who(kubeconfig=path, fails=True)["msg"]
    assert "without impersonating a user" in kubectl(path, fails=True)


def test_another_host_is_not_checked_against_the_kubeconfigs_server_name(cluster, who, kubectl, save):
    path = save(**{"tls-server-name": "other.example.com"})
    assert who(kubeconfig=path, host=cluster.url)["username"] == "admin"
    assert kubectl(path, "--server", cluster.url)["username"] == "admin"


def reviews(proxy):
    return [request for request in proxy.requests if request.method == "POST"]


@pytest.mark.parametrize(("headers", "sent"), [({"Retry-After": "0"}, 2), ({}, 1)])
def test_a_500_is_tried_again_only_with_retry_after(who, kubectl, save, proxy, headers, sent):
    proxy.rule = lambda _request: (500, {"kind": "Status"}, headers) if len(reviews(proxy)) == 1 else None
    path = save(server=proxy.url)
    for client in (who, kubectl):
        proxy.requests.clear()
        client(kubeconfig=path, fails=not headers)
        assert len(reviews(proxy)) == sent


class Socks(socketserver.StreamRequestHandler):
    """Notes the login and the name that it is asked for, and leads every connection to the cluster."""

    def handle(self):
        read = self.rfile.read
        read(read(2)[1])
        self.wfile.write(b"\x05\x02")
        login = read(read(2)[1]), read(read(1)[0])
        self.wfile.write(b"\x01\x00")
        name = read(read(5)[4])
        read(2)
        self.server.seen.add((*login, name))
        with socket.create_connection(self.server.upstream) as upstream:
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            ends = {self.connection: upstream, upstream: self.connection}
            while data := (end := select.select(ends, [], [])[0][0]).recv(65536):
                ends[end].sendall(data)


def test_a_socks_proxy_looks_up_the_servers_name(cluster, both, save):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        port = int(cluster.url.rpartition(":")[2])
        server.daemon_threads, server.seen, server.upstream = True, set(), ("127.0.0.1", port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"socks5://ada:s3%2Fcret@127.0.0.1:{server.server_address[1]}"
        assert both(save(server=f"https://localhost:{port}", **{"proxy-url": address}))["username"] == "admin"
        server.shutdown()
    assert server.seen == {(b"ada", b"s3/cret", b"localhost")}


def test_a_socks_proxy_without_its_library_names_it(who, save, proxy, monkeypatch):
    monkeypatch.setitem(sys.modules, "socks", None)
    monkeypatch.delitem(sys.modules, "urllib3.contrib.socks", raising=False)
    address = proxy.url.replace("https://", "socks5://ada:sesame@")
    message = who(kubeconfig=save(**{"proxy-url": address}), fails=True)["msg"]
    assert f"{sys.executable} -m pip install PySocks" in message
    assert "sesame" not in message
