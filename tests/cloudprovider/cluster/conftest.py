import contextlib

import pytest

from tests.support.rig import rigged
from tests.support.site import Site


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:

        def start(size=0, mig=None, minimum=0, view=True, **settings):
            migs = [{"name": "web", "size": size, **(mig or {})}]
            entries = [{"mig": "web", "min": minimum, "max": 9}]
            return Site(stack.enter_context(rigged(migs, entries, **settings)), view)

        yield start
