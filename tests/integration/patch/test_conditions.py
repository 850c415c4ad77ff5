"""Waits for kinds that have no rollout. The tests write the status, as the object's controller would."""

import pytest

from plugins.module_utils._patch.ordinary import wait
from tests.support import objects
from tests.support.objects import labels, simple

READY, RECONCILING = ({"type": name, "status": "True"} for name in ("Ready", "Reconciling"))
STALLED = {"type": "Stalled", "status": "True", "reason": "BadChart"}


@pytest.fixture
def widget(api, widgets, namespace):
    return api.apply(objects.widget(namespace))


@pytest.fixture
def controller(api, widget, proxy):
    """Each read of the wait after the first finds the next of these lists of conditions."""

    def report(first, *later):
        api.set_status(widget, {"conditions": first})
        pending = [first, *later]

        def rule(request):
            if request.method == "GET" and proxy.writes and pending:
                api.set_status(widget, {"conditions": pending.pop(0)})

        proxy.rule = rule

    return report


def test_an_object_that_stalls_ends_the_wait_and_is_rolled_back(api, widget, controller, proxy, patch):
    controller([READY, RECONCILING], [READY, STALLED])
    result = patch(widget, labels(a="b"), wait=True, rollback_on_failure=True, host=proxy.url, fails=True)
    assert "It will not become ready: its Stalled condition is True (BadChart)" in result["msg"]
    assert objects.state(api.get(widget)) == objects.state(widget)


@pytest.mark.parametrize("before", [RECONCILING, STALLED])
def test_the_wait_goes_on_until_the_controller_has_dealt_with_the_patch(widget, controller, proxy, patch, before):
    controller([READY, before], [READY])
    assert patch(widget, labels(a="b"), wait=True, host=proxy.url)["result"]["status"]["conditions"] == [READY]


def test_an_object_that_stays_stalled_does_not_cost_the_whole_timeout(widget, controller, proxy, patch, monkeypatch):
    monkeypatch.setattr(wait, "GRACE_SECONDS", 0.2)
    controller([STALLED])
    assert "will not become ready" in patch(widget, labels(a="b"), wait=True, host=proxy.url, fails=True)["msg"]
    assert len(proxy.requests) < 12


def test_an_object_under_deletion_is_not_ready(api, widget, patch):
    api.patch(widget, {"metadata": {"finalizers": ["example.com/hold"]}})
    api.delete(widget)
    assert "it is being deleted" in patch(widget, labels(a="b"), wait=True, fails=True)["msg"]


def test_a_failed_pod_ends_the_wait_with_a_warning_unless_it_must_be_ready(api, namespace, patch, monkeypatch):
    monkeypatch.setattr(wait, "GRACE_SECONDS", 0)
    api.apply(simple("ServiceAccount", namespace, "default"))
    pod = api.create(simple("Pod", namespace, spec={"containers": [{"name": "app", "image": "app:1"}]}))
    api.set_status(pod, {"phase": "Failed"})
    assert "It has failed" in patch(pod, labels(a="b"), wait=True)["warnings"][0]
    assert "in the phase Failed" in patch(pod, labels(a="b"), wait_condition={"type": "Ready"}, fails=True)["msg"]
