"""`auth-provider: oidc` against a real server that trusts a stand-in provider, beside the real kubectl."""

import base64
import errno
import json
import os
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._kube import token_store
from tests.integration.kube.identity_provider import CLIENT, IdentityProvider
from tests.support.control_plane import ControlPlane


@pytest.fixture(scope="module")
def started_provider(tmp_path_factory):
    with IdentityProvider() as started:
        started.ca_file = str(tmp_path_factory.mktemp("provider") / "ca.pem")
        started.ca.cert_pem.write_to_path(started.ca_file)
        yield started


@pytest.fixture(scope="module")
def cluster(started_provider):
    issuer = {"issuer-url": started_provider.url, "client-id": CLIENT, "ca-file": started_provider.ca_file}
    flags = [f"--oidc-{name}={value}" for name, value in {**issuer, "username-prefix": "-"}.items()]
    with ControlPlane(dra=False, flags=flags) as started:
        binding = ("clusterrolebinding", "ada", "--clusterrole=cluster-admin", "--user=ada")
        started.kubectl("create", *binding)
        yield started


@pytest.fixture
def provider(started_provider):
    started_provider.reset()
    return started_provider


@pytest.fixture
def login(provider, save):
    """The kubeconfig of a user whose ID token has expired. A field that is None is left out."""

    def write(**fields):
        config = {
            "idp-issuer-url": provider.url,
            "idp-certificate-authority": provider.ca_file,
            "client-id": CLIENT,
            "client-secret": provider.secret or None,
            "id-token": provider.id_token(-60),
            "refresh-token": provider.refresh_token(),
            **fields,
        }
        config = {field: value for field, value in config.items() if value is not None}
        return Path(save({"auth-provider": {"name": "oidc", "config": config}}))

    return write


def saved(path):
    return yaml.safe_load(path.read_text())["users"][0]["user"]["auth-provider"]["config"]


def expire(path, provider):
    path.write_text(path.read_text().replace(saved(path)["id-token"], provider.id_token(-60)))


@pytest.mark.parametrize("client_in", ["header", "form"])
@pytest.mark.parametrize("secret", ["", "s3/cr:et +"])
def test_tasks_and_kubectl_take_turns_with_tokens_that_work_once(who, kubectl, provider, login, secret, client_in):
    provider.secret, provider.client_in = secret, client_in
    path = login()
    first, second = who(kubeconfig=str(path)), who(kubeconfig=str(path))
    assert (first["username"], second["username"], kubectl(path)["username"]) == ("ada", "ada", "ada")
    assert (provider.refreshes, first["warnings"]) == (1, [])
    expire(path, provider)
    assert kubectl(path)["username"] == "ada"
    expire(path, provider)
    assert who(kubeconfig=str(path), check_mode=True)["username"] == "ada"
    assert (provider.refreshes, {saved(path)["refresh-token"]}) == (3, provider.valid)


def test_a_token_that_is_still_good_is_used_and_nothing_is_written(both, provider, login):
    path = login(**{"id-token": provider.id_token(120)})
    before = path.read_bytes()
    assert both(str(path))["username"] == "ada"
    assert (provider.refreshes, path.read_bytes()) == (0, before)


def test_a_first_id_token_is_fetched_with_an_inline_ca_and_a_refresh_token_that_stays(both, provider, login):
    provider.rotates = False
    inline = base64.b64encode(provider.ca.cert_pem.bytes()).decode()
    path = login(**{"id-token": None, "idp-certificate-authority": None, "idp-certificate-authority-data": inline})
    assert both(str(path))["username"] == "ada"
    assert (provider.refreshes, {saved(path)["refresh-token"]}) == (1, provider.valid)


def test_only_the_users_own_file_changes_and_only_in_its_tokens(cluster, who, provider, login, tmp_path):
    real = login()
    config = json.loads(real.read_text())
    odd = ["y", "no", "1e3", "0o17", "012345678901", "12:30", "2026-01-02", "", "é\n"]
    config["users"].append({"name": "other", "user": {"tokenFile": "a/b", "as-groups": odd}})
    first, link = tmp_path / "first", tmp_path / "link"
    first.write_text(json.dumps({**config, "users": []}))
    real.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", "users": config["users"]}, indent=40))
    real.chmod(0o640)
    link.symlink_to(real)

    def as_kubectl_reads(path):
        view = json.loads(cluster.kubectl("config", "view", "--raw", "--output=json", f"--kubeconfig={path}"))
        for token in ("id-token", "refresh-token"):
            del view["users"][0]["user"]["auth-provider"]["config"][token]
        return view

    before = as_kubectl_reads(real), first.read_bytes()
    assert who(kubeconfig=[str(first), str(link)])["username"] == "ada"
    assert (as_kubectl_reads(real), first.read_bytes()) == before
    assert {saved(real)["refresh-token"]} == provider.valid
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize("fast", [True, False])
def test_hosts_that_run_at_once_refresh_once(play, kubectl, provider, login, tmp_path, fast):
    provider.delay, path = 1, login()
    secrets = list(saved(path).values())[-2:]
    (tmp_path / "hosts").write_text("host[1:3] ansible_connection=local\n")
    read = {"patchwork.kube.k8s_ssa_info": {"kind": "Namespace", "name": "default", "kubeconfig": str(path)}}
    settings = {"patchwork_kube_fast_path": fast, "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    ran = play([read], "-i", tmp_path / "hosts", "-vvv", hosts="all", vars=settings)
    assert (kubectl(path)["username"], provider.refreshes) == ("ada", 1)
    assert not any(token in ran.output for token in [*secrets, saved(path)["id-token"], *provider.valid])


@pytest.mark.parametrize("rotates", [True, False])
@pytest.mark.parametrize("reason", ["persist_config", "a dict"])
def test_a_new_refresh_token_that_is_not_saved_warns(who, provider, login, reason, rotates):
    provider.rotates, path = rotates, login()
    before = path.read_text()
    options = {"kubeconfig": json.loads(before)} if reason == "a dict" else {"persist_config": False}
    found = who(**{"kubeconfig": str(path), **options})
    assert (found["username"], path.read_text(), provider.refreshes) == ("ada", before, 1)
    assert ["was not saved" in warning for warning in found["warnings"]] == [True] * rotates


def test_a_refused_refresh_says_to_log_in_again(who, kubectl, provider, login):
    path = login(**{"refresh-token": "private-text"})
    before = path.read_text()
    provider.client_in = "form"
    message = who(kubeconfig=str(path), fails=True)["msg"]
    assert message.startswith("The OIDC provider refused to renew the token (invalid_grant). Log in again.")
    assert path.read_text() == before
    assert "invalid_grant" in kubectl(path, fails=True)


@pytest.mark.parametrize("ca", ["the system's", "another"])
def test_the_providers_certificate_is_verified(cluster, who, kubectl, provider, login, ca):
    path = login(**{"idp-certificate-authority": cluster.ca_file if ca == "another" else None})
    message = who(kubeconfig=str(path), validate_certs=False, fails=True)["msg"]
    assert "certificate verify failed" in message
    assert "Set idp-certificate-authority" in message
    assert "unknown authority" in kubectl(path, fails=True)
    assert provider.refreshes == 0


def test_what_cannot_be_renewed_is_named(who, provider, login):
    cases = {
        "no refresh-token. Log in again": {"refresh-token": None},
        "does not start with https://": {"idp-issuer-url": provider.url.replace("https", "http")},
        "CA is not readable PEM": {"idp-certificate-authority": "/no/ca.pem"},
    }
    for words, fields in cases.items():
        assert words in who(kubeconfig=str(login(**fields)), fails=True)["msg"]


def test_a_new_refresh_token_is_saved_even_without_an_id_token(who, provider, login):
    provider.gives_id_token, path = False, login()
    assert "gave no ID token" in who(kubeconfig=str(path), fails=True)["msg"]
    assert {saved(path)["refresh-token"]} == provider.valid


def test_no_token_is_spent_while_kubectl_has_locked_the_file(who, provider, login):
    path = login()
    Path(f"{path}.lock").touch()
    assert f"delete {path}.lock" in who(kubeconfig=str(path), request_timeout=0.2, fails=True)["msg"]
    assert provider.refreshes == 0
    os.remove(f"{path}.lock")
    assert who(kubeconfig=str(path))["username"] == "ada"


def test_no_token_is_spent_if_the_file_is_read_only(who, provider, login, monkeypatch):
    def read_only(*_arguments):  # a file's mode would not stop root
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(token_store, "open", read_only, raising=False)
    path = str(login())
    assert "Read-only file system. Make it writable" in who(kubeconfig=path, fails=True)["msg"]
    assert provider.refreshes == 0
    assert who(kubeconfig=path, persist_config=False)["username"] == "ada"


@pytest.mark.parametrize("fast", [True, False])
def test_a_user_behind_an_alias_is_renewed_and_the_file_keeps_its_bytes(play, kubectl, provider, login, fast):
    path = login()
    config, old = json.loads(path.read_text()), saved(path)
    config["users"].insert(0, {**config["users"][0], "name": "twin"})
    before = f"\ufeff# Mine\n{yaml.safe_dump(config)}".replace("\n", "\r\n").encode()
    assert b"user: *" in before
    path.write_bytes(before)
    read = {"patchwork.kube.k8s_ssa_info": {"kind": "Namespace", "name": "default", "kubeconfig": str(path)}}
    play([read], vars={"patchwork_kube_fast_path": fast})
    for token in ("id-token", "refresh-token"):
        before = before.replace(old[token].encode(), saved(path)[token].encode())
    assert path.read_bytes() == before
    assert (kubectl(path)["username"], provider.refreshes, {saved(path)["refresh-token"]}) == ("ada", 1, provider.valid)


def test_no_token_is_spent_if_the_text_cannot_be_edited(who, provider, login):
    path = login()
    path.write_text(yaml.safe_dump(json.loads(path.read_text()), line_break="\r"))
    assert "Change it to LF" in who(kubeconfig=str(path), fails=True)["msg"]
    assert provider.refreshes == 0
