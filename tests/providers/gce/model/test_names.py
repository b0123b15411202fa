import pytest

from providers.gce.model.names import MigRef, ProviderIdFormat, region_of

HOSTS = [
    f"https://{host}.googleapis.com/compute/{v}/"
    for host in ("www", "content", "compute")
    for v in ("v1", "beta")
]


@pytest.mark.parametrize("start", [*HOSTS, ""])
@pytest.mark.parametrize("collection", ["instanceGroups", "instanceGroupManagers"])
@pytest.mark.parametrize("scope", ["zones/us-east1-b", "regions/us-east1"])
def test_every_spelling_gives_the_same_id(start, collection, scope):
    ref = MigRef.parse(f"{start}projects/example.com:acme/{scope}/{collection}/ci")
    assert ref.id == (
        f"https://www.googleapis.com/compute/v1/projects/example.com:acme/{scope}/instanceGroups/ci"
    )


@pytest.mark.parametrize(
    "text",
    [
        "projects/acme/zones/us-east1/instanceGroups/ci",
        "projects/acme/regions/us-east1-b/instanceGroups/ci",
        "projects/acme/zones/us-east1-b/instances/ci",
        "projects/acme/zones/us-east1-b/instanceGroups/ci/../other",
        "zones/us-east1-b/instanceGroups/ci",
    ],
)
def test_other_paths_are_refused(text):
    with pytest.raises(ValueError, match="projects/PROJECT"):
        MigRef.parse(text)


@pytest.mark.parametrize("location", ["us-central1", "us-central1-a", "us-central1-ai1a"])
def test_the_region_of_a_location(location):
    assert region_of(location) == "us-central1"


@pytest.mark.parametrize(
    "pattern", ["k3s://", "k3s://{node}", "{name", "{name!r}", "{name}{}", "{name.x}"]
)
def test_a_bad_provider_id_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match=r"k3s://\{name\}"):
        ProviderIdFormat(pattern)
