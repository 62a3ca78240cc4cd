import pandas as pd
import pytest

from setcat_bayes.errors import InputError
from setcat_bayes.simulation.checkpoints import Checkpoint
from setcat_bayes.simulation.runner import run_tasks
from tests.simulation.tasks import normal_draws


def test_two_processes_give_the_results_of_a_plain_loop():
    expected = pd.concat([normal_draws(seed)["draws"] for seed in range(6)], ignore_index=True)
    result = run_tasks(normal_draws, range(6), workers=2, progress=False)
    pd.testing.assert_frame_equal(result["draws"], expected, check_exact=True)


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path):
    checkpoint, ran, stops = Checkpoint(tmp_path, "draws"), [], {3}

    def task(seed):
        if seed in stops:
            stops.clear()
            raise KeyboardInterrupt
        ran.append(seed)
        return normal_draws(seed)

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, range(5), workers=1, checkpoint=checkpoint)
    resumed = run_tasks(task, range(5), workers=1, checkpoint=checkpoint)
    assert ran == [0, 1, 2, 3, 4]
    whole = run_tasks(normal_draws, range(5), workers=1)
    pd.testing.assert_frame_equal(resumed["draws"], whole["draws"], check_exact=True)


def test_results_of_another_identity_are_not_reused(tmp_path):
    run_tasks(normal_draws, [1], workers=1, checkpoint=Checkpoint(tmp_path, "first"))
    other = Checkpoint(tmp_path, "second")
    result = run_tasks(lambda seed: normal_draws(seed + 1), [1], workers=1, checkpoint=other)
    assert result["draws"]["seed"].tolist() == [2, 2]


def test_a_damaged_checkpoint_is_named(tmp_path):
    checkpoint = Checkpoint(tmp_path, "draws")
    run_tasks(normal_draws, [1], workers=1, checkpoint=checkpoint)
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:50])
    with pytest.raises(InputError, match=stored.name):
        run_tasks(normal_draws, [1], workers=1, checkpoint=checkpoint)


@pytest.mark.parametrize(
    "options", [{"workers": 0}, {"workers": 2, "scheduler": "tcp://127.0.0.1:1"}]
)
def test_contradictory_options_are_refused(options):
    with pytest.raises(InputError, match="workers"):
        run_tasks(normal_draws, [1], **options)
