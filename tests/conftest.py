import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "quick", max_examples=35, derandomize=True, deadline=None, suppress_health_check=HealthCheck
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1500)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """The tests' fits are tiny, and several test processes share the cores."""
    with threadpool_limits(1):
        yield
