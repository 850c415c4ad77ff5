"""Put a user's new OIDC tokens into a kubeconfig's text, and change nothing else in it."""

from __future__ import annotations

import re
from typing import Any

from .._documents import parse_documents
from .._text import yaml_text
from .._text.errors import TextError
from .._text.nodes import MERGE_KEY, Notation, TextNode, match_end, split_bom

TOKENS = ("id-token", "refresh-token")
_BEFORE_CONTENT = re.compile(r"(?:\s+|[#%].*|---(?=\s))*")
_NEXT_DOCUMENT = re.compile(r"^---(?!\S)|\Z", re.MULTILINE)


def settings_of(entry: Any) -> dict[str, str]:
    """Return the provider's settings in an item of `users`. They are empty if it has none."""
    for key in ("user", "auth-provider", "config"):
        entry = entry.get(key) if isinstance(entry, dict) else None
    return entry if isinstance(entry, dict) else {}


def with_tokens(text: str, position: int, tokens: dict[str, str]) -> str:
    """Return the text with these tokens for the user at this position of `users`, or raise TextError.

    A token is replaced where it is written, so all users who share it through an alias or a merge key get the new one.
    """
    bom, text = split_bom(text)
    end = _NEXT_DOCUMENT.search(text, match_end(_BEFORE_CONTENT, text, 0)).start()  # type: ignore[union-attr]
    before = _all_settings(text)
    for shared in (TOKENS, ("refresh-token",)):
        edited = _edited(text[:end], position, tokens, shared) + text[end:]
        after = _all_settings(edited)
        # A user with a refresh token of its own is another login, and must not come to act as this one.
        others_stay = all(
            new == old or new.get("refresh-token") == tokens["refresh-token"] for old, new in zip(before, after)
        )
        if others_stay and after[position] == {**before[position], **tokens}:
            return bom + edited
    raise TextError("shares the user's id-token with another login. Give each user an id-token of its own.")


def _all_settings(text: str) -> list[dict[str, str]]:
    return [settings_of(entry) for entry in parse_documents(text, "the kubeconfig")[0]["users"]]


def _edited(text: str, position: int, tokens: dict[str, str], shared: tuple[str, ...]) -> str:
    """The editor refuses to change what an alias shares, so it is shown aliases and merge keys as plain text."""
    root = yaml_text.root_of(text)
    settings = settings_of(root.value["users"][position])

    def written_at(value: Any) -> int:
        return next(node.start for node in root.walk() if node.value is value and node.form is not Notation.ALIAS)

    own: dict[str, str] = {}
    changes: dict[int, Any] = {written_at(settings): own}
    for field, token in tokens.items():
        # Python keeps one object for all equal texts of one character, so those do not tell where they are written.
        if field in shared and isinstance(old := settings.get(field), str) and len(old) > 1:
            changes[written_at(old)] = token
        else:
            own[field] = token

    unused = (sign for sign in map(chr, range(0xE000, 0xF900)) if sign not in text)
    stand_ins, signs = {"*": next(unused), "<": next(unused)}, list(text)
    for node in root.walk():
        if node.form is Notation.ALIAS or (node.form is Notation.PLAIN and node.value == MERGE_KEY):
            signs[node.start] = stand_ins[text[node.start]]
    literal = "".join(signs)
    edited = yaml_text.rewrite(literal, _changed(yaml_text.root_of(literal), changes))
    return edited.translate({ord(stand_in): sign for sign, stand_in in stand_ins.items()})


def _changed(node: TextNode, changes: dict[int, Any]) -> Any:
    """Return the node's value. `changes` has, by where they start, new values for scalars and new entries for maps."""
    if isinstance(node.value, list):
        return [_changed(entry.node, changes) for entry in node.entries]
    if isinstance(node.value, dict):
        entries = {entry.key.value: _changed(entry.node, changes) for entry in node.entries if entry.key}
        return {**entries, **changes.get(node.start, {})}
    return changes.get(node.start, node.value)
