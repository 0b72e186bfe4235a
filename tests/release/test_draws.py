import json

import pytest
from draws import DRAWS, RECORD, last_draws


@pytest.mark.parametrize("name", DRAWS)
def test_a_seed_gives_what_it_gave_in_the_release(name):
    assert last_draws(name) == pytest.approx(json.loads(RECORD.read_text())[name], rel=1e-6)
