"""A mutating webhook of our own, on loopback."""

import base64
import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler

from tests.support.proxy import loopback_server


@contextlib.contextmanager
def mutating_webhook(cluster, namespace, resources, operations_for, on=("CREATE", "UPDATE")):
    """`operations_for(obj, is_dry_run)` returns the JSON Patch for each write to these resources in the namespace."""

    class Webhook(BaseHTTPRequestHandler):
        def log_message(self, *_arguments):
            pass

        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            patch = base64.b64encode(json.dumps(operations_for(request["object"], request["dryRun"])).encode()).decode()
            review["response"] = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
            body = json.dumps(review).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

    server = loopback_server(Webhook, cluster.ca.issue_cert("127.0.0.1"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    hook = {
        "name": "hook.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": server.url, "caBundle": base64.b64encode(cluster.ca.cert_pem.bytes()).decode()},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": list(on), "resources": resources}],
    }
    named = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
    stored = cluster.api.create({**named, "metadata": {"name": namespace}, "webhooks": [hook]})
    try:
        yield
    finally:
        cluster.api.delete(stored)
        server.shutdown()
        server.server_close()
