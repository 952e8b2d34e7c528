import pytest

from infergate import (
    BlueGreenReleaseStrategy,
    CanaryReleaseStrategy,
    ConflictError,
    Guard,
    RolloutError,
    Trial,
)


def test_what_an_update_does_not_name_stays_in_the_policy(deployment):
    deployment.start(engine="simulator", replicas=0, guard=Guard(max_token_time_ratio=2), max_surge=3)
    deployment.update(release_strategy=CanaryReleaseStrategy([(0.1, None)]), trial=Trial("MIRROR", requests=5))
    deployment.update(release_strategy=BlueGreenReleaseStrategy(), max_unavailable=0.5)
    assert deployment.guard.max_token_time_ratio == 2
    assert (deployment.trial.requests, deployment.trial.min_agreement) == (5, 0.8)
    assert deployment._read("policy.rollingUpdate.maxSurge.count") == 3
    deployment.update(guard=False, trial=False)
    assert (deployment.guard, deployment.trial, deployment.release_strategy) == (None, None, BlueGreenReleaseStrategy())


def test_a_trial_fails_a_revision_and_leaves_another_to_a_person(client, deployment):
    file = client.files.upload({"a": {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 2}})
    deployment.start(engine="simulator", trial=Trial("FILE", file, requests=2))
    deployment.wait()
    deployment.set_env({"SIMULATOR_ERROR_RATE": "1"})
    with pytest.raises(RolloutError, match="failed its trial"):
        deployment.wait()
    assert "Hello" in deployment.disagreements[0]["request"]

    deployment.set_env({"A": "1"})
    assert deployment.wait() == "DEPLOYING"
    assert deployment.rollout["trial"]["verdict"] == "INCONCLUSIVE"
    with pytest.raises(ConflictError):
        deployment.promote(expected_step=1)
    deployment.promote(expected_step=0)
    assert deployment.wait() == "READY"
