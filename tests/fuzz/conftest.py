"""A quick, fixed slice by default. `make fuzz` asks for the long profile, and new seeds."""

from hypothesis import HealthCheck, settings

_SHARED = settings(
    deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("quick", _SHARED, max_examples=300, derandomize=True)
settings.register_profile("long", _SHARED, max_examples=20_000, derandomize=False)
settings.load_profile("quick")
