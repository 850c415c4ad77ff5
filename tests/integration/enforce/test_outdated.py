"""Policies that version 0.2.0 stored are replaced by the next run, or can be ended. Never edit the fixture."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.integration.enforce.steps import NOTE, generation, policies
from tests.support.objects import values

CASES = json.loads((Path(__file__).parent / "stored/outdated/format-1.json").read_text())


@pytest.fixture
def case(api, unique):
    """The object and the policy as that release left them."""
    found = SimpleNamespace(**CASES[unique])
    api.create(values(found.object))
    owners = found.object["metadata"]["managedFields"]
    found.object = api.patch(found.object, [{"op": "replace", "path": "/metadata/managedFields", "value": owners}])
    for obj in found.policies:
        api.create(obj)
    yield found
    api.delete(found.object)


@pytest.mark.parametrize("unique", ["edits", "job"])
def test_the_next_run_replaces_it_and_changes_no_value(api, case, patch, described):
    assert described(case.object)["status"] == "outdated"

    result = patch(**case.options)

    assert ([each["change"] for each in result["policies"]], result["warnings"]) == (["updated"], [])
    assert (result["objects"][0]["changes"], generation(api.get(case.object))) == ([], generation(case.object))
    assert (described(case.object)["status"], patch(**case.options)["changed"]) == ("intact", False)
    assert api.apply(case.manifest)["spec"] == case.object["spec"]


@pytest.mark.parametrize("unique", ["claims"])
@pytest.mark.parametrize("state", ["absent", "released"])
def test_one_whose_patch_is_now_refused_says_how_to_end_it(api, unique, case, patch, state):
    assert f"state: {state}" in patch(**case.options, fails=True)["msg"]

    patch(**case.options, state=state)

    ended = api.get(case.object)
    assert (ended["spec"], policies(api, unique)) == (case.object["spec"], [])
    assert NOTE + unique not in values(ended)["metadata"]["annotations"]
