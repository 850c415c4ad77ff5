# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - kubernetes >= 29.0.0
  - PyYAML >= 5.4
  - requests >= 2.25
  - urllib3 >= 1.26
  - PySocks >= 1.7, for a SOCKS proxy
options:
  kubeconfig:
    description: A kubeconfig, as a path, a list of paths, or a dict. With several, the first to set something wins.
    type: raw
  context:
    description: The kubeconfig context to use in place of the current one.
    type: str
  host:
    description:
      - The URL of the API server. It replaces the kubeconfig's C(server) and its C(tls-server-name).
      - A server without TLS gets credentials only if it is on a loopback address and is reached with no proxy.
        Otherwise the kubeconfig's credentials are not sent, and credentials in options fail the task.
    type: str
  api_key:
    description: A bearer token. It replaces the kubeconfig's user.
    type: str
  username:
    description: The user for HTTP basic authentication.
    type: str
  password:
    description: The password for HTTP basic authentication.
    type: str
  validate_certs:
    description:
      - Whether to verify the server's certificate. It is verified unless this or the kubeconfig says otherwise.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The path of the CA certificate that signed the server's.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: The path of a client certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: The path of the client certificate's key.
    type: path
    aliases: [key_file]
  proxy:
    description:
      - The URL of an HTTP or SOCKS5 proxy. Without it, the kubeconfig's C(proxy-url) applies, then E(HTTPS_PROXY).
    type: str
  no_proxy:
    description: Hosts, domains and address ranges to reach without the proxy, separated by commas.
    type: str
  proxy_headers:
    description:
      - Headers for the proxy.
      - Each can be set with a variable such as E(K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH).
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(user:password) for the C(Proxy-Authorization) header.
        type: str
      basic_auth:
        description: C(user:password) for the C(Authorization) header.
        type: str
      user_agent:
        description: The C(User-Agent) header.
        type: str
  impersonate_user:
    description: The user to act as.
    type: str
  impersonate_groups:
    description:
      - The groups to act as.
      - Can be set with E(K8S_AUTH_IMPERSONATE_GROUPS), separated by commas.
    type: list
    elements: str
  persist_config:
    description:
      - Whether to save renewed OIDC tokens in the kubeconfig's file, as kubectl does. They are saved unless this is
        V(false), also in check mode. Nothing else in the file changes.
      - Many providers accept a refresh token only once. If the new one is not saved, the user must log in again.
    type: bool
    version_added: 0.2.0
  request_timeout:
    description: Seconds that one request may take, its retries included. A credential plugin has as long to finish.
    type: float
    default: 30
notes:
  - Each connection option can also be set with C(K8S_AUTH_) and its name or alias in capitals,
    such as E(K8S_AUTH_KUBECONFIG) or E(K8S_AUTH_VERIFY_SSL).
  - The cluster is the first of these that is set; C(host) with credentials, C(kubeconfig), E(KUBECONFIG),
    C(~/.kube/config), the pod's service account. Single options override what it says.
"""
