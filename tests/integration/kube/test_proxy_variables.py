"""A proxy's password in the play's `environment:` is used, and is not shown."""

import base64
import json
import select
import socket
import socketserver
import sys
import threading

import pytest

PLUGIN = """
import json, os, sys
with open(sys.argv[1], "w") as stream:
    json.dump({name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}, stream)
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "status": {"token": sys.argv[2]}}))
"""


class Tunnel(socketserver.StreamRequestHandler):
    """Notes the user who logs in, and leads every connection to the cluster."""

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        self.server.logins.add(base64.b64decode(head.partition(b"Basic ")[2].split()[0]).decode())
        with socket.create_connection(self.server.upstream) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            ends = {self.connection: upstream, upstream: self.connection}
            while data := (end := select.select(ends, [], [])[0][0]).recv(65536):
                ends[end].sendall(data)


@pytest.fixture
def tunnel(cluster):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.logins = True, set()
        server.upstream = "127.0.0.1", int(cluster.url.rpartition(":")[2])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("fast", [True, False], ids=["worker", "module"])
def test_the_same_proxy_is_chosen_and_its_password_is_not_shown(cluster, play, tunnel, tmp_path, monkeypatch, fast):
    def url(user):
        # Ansible quotes the playbook's lines in an error, so the password is not among them.
        return f"http://{user}:{{{{ password }}}}@127.0.0.1:{tunnel.server_address[1]}"

    for name in ("https_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "plugin.py").write_text(PLUGIN)
    cases = {
        "upper": ({name: url("upper") for name in ("HTTPS_PROXY", "HTTP_PROXY", "all_proxy")}, {}),
        "lower": ({"https_proxy": url("lower"), "HTTPS_PROXY": url("outranked")}, {}),
        "option": ({"HTTPS_PROXY": url("outranked")}, {"proxy": url("option")}),
        "bypassed": ({"HTTPS_PROXY": url("bypassed"), "NO_PROXY": "127.1"}, {}),
    }
    tasks = []
    for name, (environment, options) in cases.items():
        arguments = [str(tmp_path / "plugin.py"), str(tmp_path / f"{name}.json"), cluster.tokens["admin"]]
        plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": arguments}
        # This short spelling of 127.0.0.1 is not taken for loopback, so the variables apply to it.
        server = {"server": f"https://127.1:{tunnel.upstream[1]}", "tls-server-name": "localhost"}
        (tmp_path / name).write_text(json.dumps(cluster.config({"exec": plugin}, **server)))
        read = {"kind": "Namespace", "name": "default", "kubeconfig": str(tmp_path / name), **options}
        tasks.append({"name": name, "patchwork.kube.k8s_ssa_info": read, "environment": environment})
    misspelt = {"patchwork.kube.k8s_ssa_info": {"knid": "Namespace"}, "ignore_errors": True}
    tasks.append({**tasks[0], "name": "misspelt", **misspelt})
    settings = {"patchwork_kube_fast_path": fast, "ansible_python_interpreter": sys.executable}
    (tmp_path / "private.yml").write_text("password: hunter2")
    ran = play(tasks, "-vvvvv", vars=settings, vars_files=["private.yml"], env={"HTTPS_PROXY": url("shell")})
    assert tunnel.logins == {"upper:hunter2", "lower:hunter2", "option:hunter2"}
    for name, (environment, _options) in cases.items():
        seen = json.loads((tmp_path / f"{name}.json").read_text().replace("hunter2", "{{ password }}"))
        assert environment.items() <= seen.items()
    assert ran["misspelt"]["failed"]
    assert "hunter2" not in ran.output + json.dumps(ran.results)


def test_an_async_task_hides_its_credentials_while_it_is_polled_and_has_them_on_each_try(cluster, play, tunnel, save):
    path = save({}, server=f"https://127.1:{tunnel.upstream[1]}", **{"tls-server-name": "localhost"})
    proxy = f"http://{{{{ item }}}}:hunter2@127.0.0.1:{tunnel.server_address[1]}"
    task = {
        "patchwork.kube.k8s_ssa_info": {"kind": "Namespace", "name": "default", "kubeconfig": path},
        "environment": {"https_proxy": proxy, "no_proxy": "", "K8S_AUTH_API_KEY": cluster.tokens["admin"]},
        "loop": ["ada", "bob"],
        "register": "read",
        "async": 60,
        "poll": 1,
        "until": "read.attempts | default(0) == 2",
        "retries": 2,
        "delay": 0,
    }
    ran = play([task], "-vvv")
    assert "async_status" in ran.output
    assert tunnel.logins == {"ada:hunter2", "bob:hunter2"}
    assert not any(secret in ran.output for secret in ("hunter2", cluster.tokens["admin"]))
