"""What a patch changed, as a user may see it. Secrets are masked by position before anything is compared."""

from __future__ import annotations

import base64
import difflib
import functools
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any

from ansible.module_utils.basic import missing_required_lib

from .._errors import PatchworkError
from .._fields.content import annotations_of, content
from .._fields.document import Document
from .._fields.paths import Path, texts_on
from .._fields.text import COMMAS, Text
from .._fields.values import ABSENT, Object, canonical, is_scalar, same
from .._patch.model import record
from .._redact import holds_secret_values, is_secret, mask_object

try:
    import jsonpatch
    import yaml
except ImportError:
    HAS_JSONPATCH = False
else:
    HAS_JSONPATCH = True


def require_jsonpatch() -> None:
    if not HAS_JSONPATCH:
        raise PatchworkError(missing_required_lib("jsonpatch"))


def views(before: Object | None, after: Object | None) -> tuple[Object, Object]:
    """Both sides without bookkeeping. An object that does not exist is empty."""
    old, new = (content(obj) if obj else {} for obj in (before, after))
    return mask_object(old), mask_object(new, old)


def edited_texts(patch_name: str, *objects: Object | None) -> list[Path]:
    """The texts that a patch has entries in."""
    records = (record.read(obj, patch_name) for obj in objects if obj)
    texts = {text for kept in records if kept for step in kept.steps for text in texts_on(step.edit.path)[:1]}
    return [text for text in texts if text[-1] != Text(COMMAS)]


def changes(before: Object, after: Object, texts: Sequence[Path] = ()) -> list[Object]:
    """RFC 6902, going through `texts`."""
    old, new = _opened(before, after, texts)
    return list(_operations("", old, new))


def _opened(before: Object, after: Object, texts: Sequence[Path]) -> list[Object]:
    """With what each text says in place of the text. One that came, went or only changed its layout stays a string."""
    sides = [Document(before), Document(after)]
    for text in texts:
        old, new = (side.get(text) for side in sides)
        if not (is_scalar(old) or is_scalar(new) or same(old, new)):
            for side, value in zip(sides, (old, new)):
                side.set(text[:-1], value)
    return [side.root for side in sides]


def _operations(path: str, before: Any, after: Any) -> Iterator[Object]:
    """Not `jsonpatch.make_patch`: in 1.32 it gives wrong indexes, and it takes two equal masks for a move."""
    if same(before, after):
        return
    if before is ABSENT:
        yield {"op": "add", "path": path, "value": after}
    elif after is ABSENT:
        yield {"op": "remove", "path": path}
    elif isinstance(before, dict) and isinstance(after, dict):
        for name in sorted(before.keys() | after.keys(), key=str):
            step = jsonpatch.JsonPointer.from_parts([name]).path
            yield from _operations(path + step, before.get(name, ABSENT), after.get(name, ABSENT))
    elif isinstance(before, list) and isinstance(after, list):
        for index, old, new in _paired_items(before, after):
            yield from _operations(f"{path}/{index}", old, new)
    else:
        yield {"op": "replace", "path": path, "value": after}


def _paired_items(before: list[Any], after: list[Any]) -> Iterator[tuple[int, Any, Any]]:
    """Matched by name, or else by value. Each index is the item's place once the items before it have changed."""
    matcher = difflib.SequenceMatcher(None, _names(before), _names(after))
    for _tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        pairs = itertools.zip_longest(before[old_start:old_end], after[new_start:new_end], fillvalue=ABSENT)
        for index, (old, new) in enumerate(pairs, new_start):
            yield min(index, new_end), old, new


def _names(items: list[Any]) -> list[str]:
    return [canonical(item.get("name", item) if isinstance(item, dict) else item) for item in items]


def secret_values(obj: Object) -> Iterator[str]:
    """Every spelling in which a server's message could quote a Secret's values."""
    if not is_secret(obj):
        return
    yield from (str(text) for name, text in annotations_of(obj).items() if holds_secret_values(name, str(text)))
    for encoded in (obj.get("data") or {}).values():
        text = base64.b64decode(encoded or "").decode(errors="replace")
        yield from (encoded or "", text, text.strip(), json.dumps(text)[1:-1])


def diff(label: str, before: Object, after: Object) -> Object:
    """For --diff, as YAML, which is how people know their manifests."""
    old, new = (yaml.dump(side, Dumper=_dumper(), allow_unicode=True) if side else "" for side in (before, after))
    return {"before_header": label, "after_header": label, "before": old, "after": new}


@functools.cache
def _dumper() -> Any:
    class LineByLine(yaml.SafeDumper):
        """PyYAML would put a file that has a tab, a CR or a trailing space on one line, in quotes."""

        def choose_scalar_style(self) -> Any:
            is_file = "\n" in getattr(self.event, "value", "") and not self.simple_key_context
            return "|" if is_file else super().choose_scalar_style()

        def write_literal(self, text: str) -> None:
            super().write_literal(
                "".join(each if each.isprintable() or each in "\t\n" else ascii(each)[1:-1] for each in text)
            )

        def ignore_aliases(self, _data: Any) -> bool:
            return True

    return LineByLine


def policy_diff(name: str, change: str) -> Object:
    """Only that it changed. The objects' diffs say what it does, and its CEL would fill the screen."""
    return {"prepared": f"MutatingAdmissionPolicy {name} and its binding: {change}\n"}
