"""Find where a flag's entry stands in a list of words, as `_fields.flags` does, but in CEL."""

from __future__ import annotations

from ..._fields import flags
from ..._fields.flags import END_OF_FLAGS, SWITCH_VALUES, Flag, FlagName
from . import cel

_FLAG = cel.text(r"^--?[\pL_][^\s=]*(=|$)")
_END = cel.text(END_OF_FLAGS)


def end_of_flags(words: str) -> str:
    return cel.choice(f"{_END} in {words}", f"{words}.indexOf({_END})", f"size({words})")


def has_flags(words: str) -> str:
    return f"{words}.exists(w, {_is_flag('w')})"


def follows(words: str, stored: str) -> str:
    """Say whether word `i` is a flag that the stored list has behind position `was`, whatever its value."""
    return f'{_is_flag(f"{words}[i]")} && {_names(stored)}.indexOf(string({words}[i]).split("=")[0]) > was'


def last_named(flag: str, words: str) -> str:
    """Return the position of the last word that has this flag's name, or -1."""
    return f"{_names(words)}.lastIndexOf({cel.text(flag.partition('=')[0])})"


def _names(words: str) -> str:
    return f'{words}.map(w, type(w) == string ? string(w).split("=")[0] : "")'


def all_entries(segment: Flag | FlagName, words: str, positions: str) -> str:
    """Return the positions of all the words of every such entry."""
    starts_at, takes_next = _starts(segment, words), _takes_next(segment, [], words)
    is_value = f"i > 0 && {cel.let({'s': 'i - 1'}, f'{starts_at} && {takes_next}')}"
    return f"{positions}.filter(i, {cel.let({'s': 'i'}, starts_at)} || {is_value})"


def entry_of(segment: Flag | FlagName, entry: list[str], words: str, positions: str) -> str:
    """Return the positions of the last such entry's words. `entry` is what the patch puts in its place."""
    runs = f"{positions}.map(s, {_starts(segment, words)}, {_takes_next(segment, entry, words)} ? [s, s + 1] : [s])"
    return cel.let({"runs": f"[[0].filter(i, false)] + {runs}"}, "runs[size(runs) - 1]")


def _starts(segment: Flag | FlagName, words: str) -> str:
    """Say whether the entry starts at position `s`."""
    word = f"{words}[s]"
    if isinstance(segment, FlagName):
        has_name = f'string({word}).split("=")[0] == {cel.text(segment.name)}'
        return f"(type({word}) == string && {has_name} && s < {end_of_flags(words)})"
    return cel.any_of(f"{word} == {cel.text('='.join(segment.words))}", _takes_next(segment, [], words))


def _takes_next(segment: Flag | FlagName, entry: list[str], words: str) -> str:
    """Say whether the word behind position `s` is the entry's value."""
    following = f"{words}[s + 1]"
    if isinstance(segment, Flag):
        name, equals, value = "=".join(segment.words).partition("=")
        if not (equals and flags.is_value([name, value], 1)) or (
            flags.is_switch(segment.words) and not segment.words[1:]
        ):
            return "false"
        is_value = f"{following} == {cel.text(value)}"
    else:
        name = segment.name
        is_value = f"type({following}) == string && !{_is_flag(following)} && {following} != {_END}"
        # Behind a switch, any other word is an argument of its own.
        if entry and "=".join(entry).partition("=")[2].lower() in (*SWITCH_VALUES, *([""] if entry == [name] else [])):
            is_value += f" && string({following}).lowerAscii() in {cel.listed(map(cel.text, SWITCH_VALUES))}"
    return f"({words}[s] == {cel.text(name)} && s + 1 < size({words}) && {is_value})"


def _is_flag(word: str) -> str:
    return f"(type({word}) == string && string({word}).matches({_FLAG}))"
