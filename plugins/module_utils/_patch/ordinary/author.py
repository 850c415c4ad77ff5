"""Who the server takes the task's user for."""

from __future__ import annotations

from ..._errors import ApiError
from ..._kube.client import Client
from ..._kube.discovery import Resource

_REVIEW = Resource("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews", namespaced=False)


def username(client: Client) -> str | None:
    """None where the server does not say. The review stores nothing, so check mode may ask too."""
    try:
        review = client.create(_REVIEW, {**_REVIEW.type_meta, "metadata": {}})
    except ApiError:
        return None
    return review.get("status", {}).get("userInfo", {}).get("username") or None
