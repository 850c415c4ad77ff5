"""Break each request of a task in turn."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.proxy import FAULTS, Proxy


def with_each_fault(cluster, run, lasting):
    """Yields (fault, broken request, result). A `lasting` fault also hits every retry of that request."""
    with Proxy(cluster) as proxy:
        assert not run(host=proxy.url).get("failed")
    steps = list(dict.fromkeys(map(_step, proxy.requests)))

    def attempt(case):
        fault, step = case
        hit = []

        def rule(request):
            if _step(request) == step and (lasting or not hit):
                hit.append(request)
                return fault
            return None

        with Proxy(cluster, rule) as broken:
            result = run(host=broken.url, request_timeout=2, fails=None)
        # On a busy machine an earlier request can run out of time first.
        assert hit or result.get("failed")
        return fault, step, result

    # Most of the time goes into waiting for timeouts, so the cases overlap.
    with ThreadPoolExecutor(36) as threads:
        yield from threads.map(attempt, [(fault, step) for step in steps for fault in FAULTS])


def _step(request):
    """The method and the path, without an object's name."""
    return request.method, "/".join(request.path.partition("?")[0].split("/")[:5])
