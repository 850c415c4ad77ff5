"""The matcher evaluates a CEL expression once for each group of devices that agree in all that it reads."""

from __future__ import annotations

import collections
from collections.abc import Hashable, Iterator, Sequence

from ..expressions import Selector, SelectorFailed, values_read, variables_of
from .devices import PublishedDevice

_Reads = tuple[tuple[str, str, str], ...]


class Matcher:
    def __init__(self, devices: Sequence[PublishedDevice]) -> None:
        by_driver = collections.defaultdict(list)
        for device in devices:
            by_driver[device.source.pool.driver].append(device)
        self._of_driver = {driver: frozenset(members) for driver, members in by_driver.items()}
        self._groups: dict[tuple[str, _Reads | None], list[frozenset[PublishedDevice]]] = {}
        # For each expression and group: true, false, or None where it fails.
        self._results: dict[str, dict[frozenset[PublishedDevice], bool | None]] = collections.defaultdict(dict)

    def split(
        self, expression: str, origin: str, among: frozenset[PublishedDevice]
    ) -> tuple[frozenset[PublishedDevice], frozenset[PublishedDevice]]:
        """Return the devices that the expression selects, and those on which it fails."""
        results, selector = self._results[expression], None
        selected: set[PublishedDevice] = set()
        failing: set[PublishedDevice] = set()
        for group in self._alike(expression, among):
            if members := group & among:
                if group not in results:
                    selector = selector or Selector(expression, origin)
                    try:
                        results[group] = _matches(selector, next(iter(members)))
                    except SelectorFailed:
                        results[group] = None
                if results[group] is not False:
                    (selected if results[group] else failing).update(members)
        return frozenset(selected), frozenset(failing)

    def one_of_each(self, expression: str, among: frozenset[PublishedDevice]) -> list[PublishedDevice]:
        """Return one device for each set of values that the expression can meet."""
        return [next(iter(members)) for group in self._alike(expression, among) if (members := group & among)]

    def _alike(self, expression: str, among: frozenset[PublishedDevice]) -> Iterator[frozenset[PublishedDevice]]:
        """A class usually leaves one driver, so the devices of the others are not sorted into groups."""
        found = values_read(expression)
        reads = None if found is None else tuple(found)
        for driver, devices in self._of_driver.items():
            if not devices.isdisjoint(among):
                if (driver, reads) not in self._groups:
                    self._groups[driver, reads] = _grouped(devices, reads)
                yield from self._groups[driver, reads]


def _grouped(devices: frozenset[PublishedDevice], reads: _Reads | None) -> list[frozenset[PublishedDevice]]:
    groups: dict[Hashable, list[PublishedDevice]] = collections.defaultdict(list)
    for device in devices:
        groups[device.spec.shareable, _as_read(device, reads)].append(device)
    return list(map(frozenset, groups.values()))


def _as_read(device: PublishedDevice, reads: _Reads | None) -> str:
    """Return the values as text, since a list cannot be hashed, with their types, since a version is no string."""
    if reads is None:
        values = [*device.spec.attributes.values()]
        return repr((device.spec.attributes, device.spec.capacity, _types(values)))
    values = [device.value(*read) for read in reads]
    return repr((values, _types(values))) if values else ""


def _types(values: list[object]) -> list[str]:
    return [type(value[0] if isinstance(value, list) and value else value).__name__ for value in values]


def _matches(selector: Selector, device: PublishedDevice) -> bool:
    variables = variables_of(device.source.pool.driver, device.spec, shareable=device.spec.shareable)
    return selector.matches(variables, f"device {device.label}")


def failure_on(device: PublishedDevice, selectors: Sequence[tuple[str, str]]) -> str:
    """Return the error of the first selector that fails on the device."""
    for expression, origin in selectors:
        try:
            _matches(Selector(expression, origin), device)
        except SelectorFailed as error:
            return error.msg
    raise AssertionError(f"no selector fails on {device.label}")
