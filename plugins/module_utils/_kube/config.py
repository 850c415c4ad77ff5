"""Choose the server and the identity from options, K8S_AUTH_* variables, kubeconfig files or the pod."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.parsing.convert_bool import boolean

from .._documents import parse_documents, read_documents
from .._errors import PatchworkError
from .._redact import MASK, is_path, mask_url

CONNECTION_OPTIONS: dict[str, dict[str, Any]] = {
    "kubeconfig": {"type": "raw"},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
    "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"]},
    "client_cert": {"type": "path", "aliases": ["cert_file"]},
    "client_key": {"type": "path", "aliases": ["key_file"], "no_log": False},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "proxy_headers": {
        "type": "dict",
        "options": {
            "proxy_basic_auth": {"type": "str", "no_log": True},
            "basic_auth": {"type": "str", "no_log": True},
            "user_agent": {"type": "str"},
        },
    },
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
    "persist_config": {"type": "bool"},
    "request_timeout": {"type": "float", "default": 30},
}

SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_CREDENTIAL_OPTIONS = ("api_key", "username", "password", "client_cert", "client_key")


@dataclass(frozen=True)
class Connection:
    """`cluster` and `user` have the shape of a kubeconfig's entries, with the options laid over them."""

    cluster: dict[str, Any]
    user: dict[str, Any]
    namespace: str
    user_name: str
    user_file: str  # the kubeconfig that the user is from, unless that is no file
    credential_options: tuple[str, ...]  # the names of those that are set, as options or by their variables
    persist_config: bool
    no_proxy: str | None
    proxy_headers: dict[str, str]
    timeout: float

    @property
    def server(self) -> str:
        return mask_url(self.cluster["server"])


def resolve(params: dict[str, Any]) -> Connection:
    options = with_environment(params)
    if options["request_timeout"] <= 0:
        raise PatchworkError("request_timeout must be more than 0 seconds.")
    identity = _identity(options)
    if "host" in options and identity:
        source: dict[str, Any] = {}
    else:
        source = _find_source(options)
    cluster, user = dict(source.get("cluster", {})), dict(source.get("user", {}))

    if identity:
        # The server prefers a client certificate to a token, so nothing of the source's identity may stay.
        user = identity
    _override_file(user, "client-certificate", options.get("client_cert"))
    _override_file(user, "client-key", options.get("client_key"))
    if "impersonate_user" in options:
        user = {field: value for field, value in user.items() if not field.startswith("as-")}
        user["as"] = options["impersonate_user"]
    if "impersonate_groups" in options:
        user["as-groups"] = options["impersonate_groups"]

    cluster["server"] = _server_url(options.get("host") or cluster.get("server"))
    if "host" in options:
        # As with kubectl --server: the name was meant for the kubeconfig's address.
        cluster.pop("tls-server-name", None)
    if "ca_cert" in options:
        _override_file(cluster, "certificate-authority", options["ca_cert"])
        cluster.pop("insecure-skip-tls-verify", None)
    if "validate_certs" in options:
        cluster["insecure-skip-tls-verify"] = not options["validate_certs"]
    if "proxy" in options:
        cluster["proxy-url"] = options["proxy"]
    return Connection(
        cluster=cluster,
        user=user,
        namespace=source.get("namespace") or "default",
        user_name=source.get("user_name", ""),
        user_file=source.get("user_file", ""),
        credential_options=tuple(name for name in _CREDENTIAL_OPTIONS if name in options),
        persist_config=options.get("persist_config", True),
        no_proxy=options.get("no_proxy"),
        proxy_headers=options["proxy_headers"],
        timeout=options["request_timeout"],
    )


def variables_of(option: str) -> list[str]:
    return [f"K8S_AUTH_{name.upper()}" for name in (option, *CONNECTION_OPTIONS[option].get("aliases", []))]


def with_environment(params: dict[str, Any]) -> dict[str, Any]:
    """The options that are set. A blank one is not, as AWX passes blanks."""
    options = {}
    for name, spec in CONNECTION_OPTIONS.items():
        if params.get(name) not in (None, "", [], {}):
            options[name] = params[name]
        elif variable := next(filter(os.environ.get, variables_of(name)), None):
            options[name] = _from_variable(variable, spec["type"])
    options.setdefault("request_timeout", CONNECTION_OPTIONS["request_timeout"]["default"])
    headers = params.get("proxy_headers") or {}
    options["proxy_headers"] = {
        name: value
        for name in CONNECTION_OPTIONS["proxy_headers"]["options"]
        if (value := headers.get(name) or os.environ.get(f"K8S_AUTH_PROXY_HEADERS_{name.upper()}"))
    }
    return options


def _from_variable(variable: str, kind: str) -> Any:
    value = os.environ[variable]
    if kind == "bool":
        try:
            return boolean(value)
        except TypeError:
            raise PatchworkError(f"{variable} is {value!r}. Set it to true or false.") from None
    if kind == "list":
        return [item.strip() for item in value.split(",") if item.strip()]
    return os.path.expanduser(value) if kind == "path" else value


def _identity(options: dict[str, Any]) -> dict[str, Any]:
    """The user that the options describe by themselves, if any."""
    if "api_key" in options:
        return {"token": options["api_key"]}
    if "username" in options and "password" in options:
        return {"username": options["username"], "password": options["password"]}
    if "username" in options or "password" in options:
        raise PatchworkError("username and password go together. Set both, or neither.")
    if "client_cert" in options and "client_key" in options:
        return {"client-certificate": options["client_cert"]}
    return {}


def _override_file(entry: dict[str, Any], field: str, path: str | None) -> None:
    if path and not is_path(path):
        raise PatchworkError(
            f"The {field}'s content is given where its path belongs. Save it to a file, and name that."
        )
    if path:
        entry.pop(f"{field}-data", None)
        entry[field] = os.path.abspath(path)


def _server_url(host: Any) -> str:
    url = str(host or "").strip().rstrip("/")
    url = url if "://" in url else f"https://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise PatchworkError(f"The server address {mask_url(url)!r} is not a URL. Write it as https://name:port.")
    return url


def _find_source(options: dict[str, Any]) -> dict[str, Any]:
    context = options.get("context")
    if "kubeconfig" in options:
        return _select(_given_kubeconfigs(options["kubeconfig"]), context)
    variable = os.environ.get("KUBECONFIG")
    if files := _usual_files():
        return _select([_read(path) for path in files], context)
    # Falling through from a KUBECONFIG that is set would patch a cluster that the user did not name.
    if variable and not is_path(variable):
        raise PatchworkError("KUBECONFIG holds a file's content, not its path. Save it to a file, and name that.")
    if variable:
        raise PatchworkError(f"KUBECONFIG is {variable}, and no such file exists. Correct it, or set kubeconfig.")
    if not context and os.environ.get("KUBERNETES_SERVICE_HOST") and os.path.exists(f"{SERVICE_ACCOUNT}/token"):
        return _in_cluster()
    raise PatchworkError(
        "No cluster is configured. Tried host with credentials, kubeconfig, KUBECONFIG, ~/.kube/config and "
        "a pod's service account. Set kubeconfig, or host and api_key."
    )


def _usual_files() -> list[str]:
    return [path for path in _paths(os.environ.get("KUBECONFIG") or "~/.kube/config") if os.path.exists(path)]


def context_names(options: dict[str, Any]) -> list[str]:
    """Of the kubeconfig that these options lead to."""
    configs = _given_kubeconfigs(options.get("kubeconfig") or _usual_files())
    try:
        return sorted({str(context["name"]) for config, _file in configs for context in config.get("contexts") or []})
    except (AttributeError, KeyError, TypeError):
        raise PatchworkError("The kubeconfig is malformed: it needs a list of named contexts.") from None


def current_context(options: dict[str, Any]) -> str:
    """Return the context that the first of the kubeconfigs to name one has as its current, or nothing."""
    configs = (config for config, _file in _given_kubeconfigs(options.get("kubeconfig") or _usual_files()))
    return next((str(name) for it in configs if isinstance(it, dict) and (name := it.get("current-context"))), "")


def _in_cluster() -> dict[str, Any]:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    namespace = ""
    if os.path.exists(f"{SERVICE_ACCOUNT}/namespace"):
        with open(f"{SERVICE_ACCOUNT}/namespace", encoding="utf-8") as stream:
            namespace = stream.read().strip()
    return {
        "cluster": {
            "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
            "certificate-authority": f"{SERVICE_ACCOUNT}/ca.crt",
        },
        "user": {"tokenFile": f"{SERVICE_ACCOUNT}/token"},
        "namespace": namespace,
    }


def _paths(text: str) -> list[str]:
    return [os.path.abspath(os.path.expanduser(os.path.expandvars(path))) for path in text.split(os.pathsep) if path]


def _given_kubeconfigs(value: Any) -> list[tuple[Any, str]]:
    """Each kubeconfig with the path of its file, if it has one."""
    if isinstance(value, dict):
        return [(value, "")]
    if isinstance(value, list):
        return [config for item in value for config in _given_kubeconfigs(item)]
    if not isinstance(value, str):
        raise PatchworkError("kubeconfig must be a path, a list of paths or a dict.")
    if not is_path(value):
        return [(document, "") for document in parse_documents(value, "kubeconfig")]
    return [_read(path) for path in _paths(value)]


def _read(path: str) -> tuple[Any, str]:
    documents = read_documents(path, f"the kubeconfig {path}")
    return (documents[0] if documents else {}), path


def _select(configs: list[tuple[Any, str]], name: str | None) -> dict[str, Any]:
    """Merge as kubectl does: the first file to set something wins. The client lets the last pick the context."""
    entries: dict[str, dict[str, tuple[dict[str, Any], str]]] = {"context": {}, "cluster": {}, "user": {}}
    try:
        for config, file in configs:
            folder = os.path.dirname(file)
            name = name or config.get("current-context")
            for section, found in entries.items():
                for item in config.get(f"{section}s") or []:
                    # To kubectl a field that is null or empty is not set, and some tools write every field.
                    entry = {key: value for key, value in (item.get(section) or {}).items() if value}
                    files = {key: entry[key] for key in _FILE_FIELDS if entry.get(key)}
                    entry.update(
                        {key: os.path.join(folder, path) if is_path(path) else MASK for key, path in files.items()}
                    )
                    found.setdefault(item["name"], (entry, file))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise PatchworkError(
            "The kubeconfig is malformed: it needs lists of named clusters, contexts and users."
        ) from None

    def pick(section: str, wanted: Any) -> tuple[dict[str, Any], str]:
        if wanted not in list(entries[section]):
            known = ", ".join(map(str, entries[section])) or "none"
            missing = f"{section} named {wanted!r}" if wanted else f"{section} selected"
            raise PatchworkError(f"The kubeconfig has no {missing}. Choose one of its {section}s: {known}.")
        return entries[section][wanted]

    context = pick("context", name)[0]
    user, file = pick("user", context["user"]) if context.get("user") else ({}, "")
    cluster = pick("cluster", context.get("cluster"))[0]
    return {
        "cluster": cluster,
        "user": user,
        "namespace": context.get("namespace"),
        "user_name": context.get("user", ""),
        "user_file": file,
    }
