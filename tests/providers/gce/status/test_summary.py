from providers.gce.emulator import Fault
from providers.gce.provider import summary_of
from tests.support.rig import rigged


def trouble(rig):
    return [str(each) for each in summary_of(rig.provider.status()).trouble]


def test_an_outage_shows_at_once_and_stale_groups_after_two_minutes():
    with rigged([{"name": "web", "size": 1}]) as rig:
        assert trouble(rig) == []
        rig.emulator.add_fault(Fault("status", status=403))
        rig.run(10, step=5)
        assert any("cannot list MIGs" in each for each in trouble(rig))
        assert not any("is stale" in each for each in trouble(rig))
        rig.run(130, step=65)
        assert "what is known of 1 group is stale, by up to 2 minutes" in trouble(rig)[0]
        rig.emulator.clear_faults()
        rig.run(600, step=200)
        assert trouble(rig) == []
