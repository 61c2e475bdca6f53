"""Waiting for another thread or process."""

import time


def wait_for(condition, seconds=60, context=lambda: ""):
    """Fail, with the context, unless the condition comes true. The longer it waits, the less often it asks."""
    start = time.monotonic()
    while not condition():
        waited_s = time.monotonic() - start
        assert waited_s < seconds, context()
        time.sleep(min(0.01 + waited_s / 10, 0.5))
