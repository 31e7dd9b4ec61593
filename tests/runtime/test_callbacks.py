import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsim.runtime.callbacks import call_host


@pytest.mark.parametrize("form", ["cpu", "default"])
def test_the_host_gets_copies_that_it_may_change_and_keep(form, monkeypatch):
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda given, **forms: forms[form](given))
    kept = []

    def function(given):
        given["count"] += 1
        kept.append(given["count"])
        return given | {"flag": ~given["flag"]}

    def thrice(given):
        return jax.lax.fori_loop(0, 3, lambda _, last: call_host(function, last, last), given)

    given = {"count": jnp.array([0, 10]), "flag": jnp.eye(2, dtype=bool), "none": jnp.zeros((2, 0))}
    result = jax.jit(jax.vmap(thrice))(given)
    np.testing.assert_array_equal(result["flag"], ~given["flag"])
    assert [each.tolist() for each in kept] == [[1, 11], [2, 12], [3, 13]]
