import os
import subprocess
import sys

import pytest

from tests.soak.faults import FAULTS


@pytest.mark.timeout(300)
def test_every_promise_holds_through_one_fault_of_each_kind(need):
    need("cc")
    need("unshare")
    if subprocess.run(["unshare", "-rm", "true"]).returncode and not os.environ.get("CI"):
        pytest.skip("unshare may not make a mount namespace here")
    soak = subprocess.run(
        ["unshare", "-rm", sys.executable, "-m", "tests.soak", str(len(FAULTS)), "0"], capture_output=True, text=True
    )
    assert soak.returncode == 0, soak.stdout + soak.stderr
