from ck_models import lazy
from ck_models.lazy import Lazy


def test_an_idle_model_is_let_go_unless_a_hook_needed_it():
    for_capture, for_hooks = Lazy(object), Lazy(object)
    first = for_capture.get()
    with lazy.keeping():
        kept = for_hooks.get()
    for_hooks.get()

    assert not for_capture.release(3600) and for_capture.get() is first
    assert for_capture.release(0) and not for_hooks.release(0)
    assert for_capture.get() is not first and for_hooks.get() is kept
