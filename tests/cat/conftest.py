import pytest


@pytest.fixture(params=["ability", "rating"])
def kind(request):
    """Whatever is shared must hold for both engines."""
    return request.param
