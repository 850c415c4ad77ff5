"""A plain Kubernetes client for arranging and checking. It shares no code with the collection."""

import json
import time

import urllib3


class Refused(Exception):
    def __init__(self, status, text):
        super().__init__(f"{status}: {text}")
        self.status = status


def eventually(check, timeout=60):
    """The first true value of `check()`."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


class Api:
    """Each verb takes an object, of which only apiVersion, kind and metadata need be filled in."""

    def __init__(self, url, ca_file, token):
        self.url, self._token = url, token
        self._pool = urllib3.PoolManager(ca_certs=ca_file, maxsize=8, retries=False, timeout=120)
        self._plurals = {}

    def request(self, method, path, body=None, content_type="application/json"):
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        reply = self._pool.request(method, self.url + path, body=data, headers=headers)
        if reply.status >= 300:
            raise Refused(reply.status, reply.data.decode())
        return json.loads(reply.data) if reply.data.startswith(b"{") else reply.data

    def watch(self, path):
        """Return the events of a watch that ends by its own `timeoutSeconds`."""
        reply = self._pool.request("GET", self.url + path, headers={"Authorization": f"Bearer {self._token}"})
        return [json.loads(line) for line in reply.data.splitlines()]

    def answers(self, path):
        try:
            self.request("GET", path)
        except (Refused, urllib3.exceptions.HTTPError):
            return False
        return True

    def path(self, obj, named=True):
        version, kind, metadata = obj["apiVersion"], obj["kind"], obj.get("metadata", {})
        root = f"/apis/{version}" if "/" in version else "/api/v1"
        if (version, kind) not in self._plurals:
            resources = self.request("GET", root)["resources"]
            self._plurals.update({(version, r["kind"]): r["name"] for r in resources if "/" not in r["name"]})
        scope = f"/namespaces/{metadata['namespace']}" if metadata.get("namespace") else ""
        return f"{root}{scope}/{self._plurals[version, kind]}" + (f"/{metadata['name']}" if named else "")

    def get(self, obj):
        """None where it does not exist."""
        try:
            return self.request("GET", self.path(obj))
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def list(self, api_version, kind, namespace=None):
        path = self.path({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace}}, named=False)
        return [{**item, "apiVersion": api_version, "kind": kind} for item in self.request("GET", path)["items"]]

    def create(self, obj, manager="vendor"):
        return self.request("POST", f"{self.path(obj, named=False)}?fieldManager={manager}", obj)

    def apply(self, obj, manager="vendor", force=False):
        path = f"{self.path(obj)}?fieldManager={manager}&force={str(force).lower()}"
        return self.request("PATCH", path, obj, "application/apply-patch+yaml")

    def update(self, obj, manager="vendor"):
        return self.request("PUT", f"{self.path(obj)}?fieldManager={manager}", obj)

    def patch(self, obj, patch, manager="vendor", subresource=""):
        """A JSON Patch if `patch` is a list, else a merge patch."""
        kind = "json-patch" if isinstance(patch, list) else "merge-patch"
        path = f"{self.path(obj)}/{subresource}".rstrip("/")
        return self.request("PATCH", f"{path}?fieldManager={manager}", patch, f"application/{kind}+json")

    def set_status(self, obj, status, manager="controller"):
        return self.patch(obj, {"status": status}, manager, "status")

    def delete(self, obj):
        try:
            self.request("DELETE", self.path(obj) + "?gracePeriodSeconds=0")
        except Refused as refusal:
            if refusal.status != 404:
                raise

    def define(self, crd):
        """Apply a CustomResourceDefinition and wait until its kind is served."""
        self.apply(crd)
        spec = crd["spec"]
        root, plural = f"/apis/{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["plural"]
        eventually(lambda: self.answers(f"{root}/{plural}") and self.answers(root))
        eventually(lambda: any(entry["name"] == plural for entry in self.request("GET", root)["resources"]))
