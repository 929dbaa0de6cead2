from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.load import Crowd, running_studio


@pytest.mark.usefixtures("mini")
@pytest.mark.slow
def test_sixteen_callers_who_cancel_err_and_switch_models_each_get_their_own_speech():
    with running_studio() as (address, _), ThreadPoolExecutor(16) as pool:
        crowd = Crowd(address, cases=6)
        outcomes = Counter(pool.map(crowd.call, range(48)))
    assert set(outcomes) - {"another take"} == {
        *("the same take as alone", "refused as bad", "left in mid-stream", "left while waiting")
    }
    assert crowd.crossed() == 0
