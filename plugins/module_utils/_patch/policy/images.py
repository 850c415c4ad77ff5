"""Write the CEL that rewrites image names, as `model/images` does in Python.

The note has `["owner's image","rewritten image","container"]` for each. Policies run in any order, so one that sets or
judges an image reads that too, and sees the owner's image whether it runs first or last.
"""

from __future__ import annotations

from ..._fields.content import NOTE_PREFIX, RECORD_PREFIX
from ..model.images import DOCKER_HUB, LIBRARY, OLD_DOCKER_HUB, REFERENCE, SETS_IMAGE, Images
from . import cel

_OPENING, _BETWEEN, _CLOSING = map(cel.text, ('["', '","', '"]'))


def rewritten(image: str, images: Images, patch_name: str) -> str:
    """Return CEL for what the rules make of an image."""
    hub = cel.text(DOCKER_HUB)
    rules = cel.literal([[rule.source, rule.target, list(rule.starts)] for rule in images.rules])
    bindings = {
        "first": f'{image}.split("/")[0]',
        "hasRegistry": f'{image}.contains("/") && (first == "localhost" || first.matches("[.:A-Z]"))',
        "registry": cel.choice(f"hasRegistry && first != {cel.text(OLD_DOCKER_HUB)}", "first", hub),
        "rest": cel.choice("hasRegistry", f"{image}.substring(size(first) + 1)", image),
        "full": 'registry + "/" + '
        + cel.choice(f'registry == {hub} && !rest.contains("/")', cel.text(LIBRARY))
        + " + rest",
    }
    is_for_it = 'r[2].exists(start, (full + " ").startsWith(start))'
    by_rule = f"({rules}.map(r, {is_for_it}, string(r[1]) + full.substring(size(r[0]))) + [{image}])[0]"
    prefixes = (RECORD_PREFIX, NOTE_PREFIX)
    is_anothers = " || ".join(f"k.startsWith({cel.text(it)}) && k != {cel.text(it + patch_name)}" for it in prefixes)
    is_spared = (
        f"{_annotations('object', is_anothers)}.contains({cel.text(SETS_IMAGE)} + {image} + {cel.text(chr(34))})"
    )
    is_reference = f"{image}.matches({cel.text(f'^{REFERENCE}$')})"
    return cel.choice(f"{is_reference} && !{is_spared}", cel.let(bindings, by_rule), image)


def text_of(maybe: str) -> str:
    """Return a string that may be missing, which is then empty."""
    return f"{maybe}.map(m, string(m)).join()"


def entry(original: str, result: str, container: str) -> str:
    return cel.joined(_OPENING, original, ending(result, container))


def ending(result: str, container: str) -> str:
    """Return how the note's entry ends, if the container has this image from a rule."""
    return cel.joined(_BETWEEN, result, _BETWEEN, text_of(cel.field(container, "name")), _CLOSING)


def owners_image(image: str, container: str) -> str:
    """Print the request's image as a note does. Where a policy has rewritten it, print the owner's."""
    is_note = f"k.startsWith({cel.text(NOTE_PREFIX)})"
    notes = f"[dyn(object), variables.old].map(o, {_annotations('o', is_note)}).join()"
    original = f"parts[0].substring(parts[0].lastIndexOf({_OPENING})) + {_CLOSING}"
    parts = f"{notes}.split({ending(text_of(image), container)})"
    return cel.let({"parts": parts}, cel.choice("size(parts) > 1", original, cel.written(image)))


def _annotations(root: str, is_wanted: str) -> str:
    """Return the texts of the annotations whose key `k` is wanted, as one."""
    found = f'dyn(dyn({root}.metadata)[?"annotations"].orValue(dyn({{}})))'
    return cel.let({"a": found}, f"a.map(k, string(k)).map(k, {is_wanted}, string(a[k])).join()")
