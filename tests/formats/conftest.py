from federation.conftest import member  # noqa: F401
