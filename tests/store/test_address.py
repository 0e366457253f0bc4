import pytest

from distnet.errors import InputError
from distnet.store import address


@pytest.mark.parametrize(
    "url",
    [
        "memory://user:hunter2@bucket/cohort.zarr",
        "memory://user:hun/ter2@bucket/cohort.zarr",
        "memory://bucket/cohort.tsv?X-Amz-Credential=hunter2&X-Amz-Signature=hunter2",
        "memory://bucket/cohort.tsv?sv=1&sig=hunter2",
    ],
)
def test_an_address_with_a_secret_is_refused_without_repeating_it(url):
    with pytest.raises(InputError, match="holds a secret") as refusal:
        address.absolute(url)
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url", ["memory://user@host/a", "memory://host:8080/me@lab", "memory://host/a?download=1"]
)
def test_other_addresses_pass(url):
    assert address.absolute(url) == url
