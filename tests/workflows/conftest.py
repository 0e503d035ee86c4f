import pytest


@pytest.fixture
def store(any_store):
    """Every workflow is tested on both databases."""
    return any_store
