"""What `numba_internals` relies on. Its `cache_in` is in test_kernel_cache.py."""

import numba
import numpy as np
import pytest

from nextstop.numerics import numba_internals


def first(array):
    return array[0]


def test_a_kernel_has_no_reference_counts_and_no_c_wrapper():
    options = numba_internals.NO_REFERENCE_COUNTS | numba_internals.NO_C_WRAPPER
    assert numba.njit(**options)(first)(np.ones(1)) == 1
    with pytest.raises(Exception, match="NRT"):
        numba.njit(**options)(lambda: np.ones(1)[0])()
    (compiled := numba.njit(**options)(first))(np.ones(1))
    assert "cfunc." not in compiled.inspect_llvm(compiled.signatures[0])


def test_the_entry_point_is_the_compiled_code_itself():
    entry = numba_internals.entry_point(compiled := numba.njit(first), (np.ones(1),))
    assert (entry(np.full(1, 2.0)), entry) == (2, compiled.overloads[compiled.signatures[0]].entry_point)


def test_a_kernel_is_compiled_once_for_integers_of_any_width():
    numba_internals.widen_integers(double := numba.njit(lambda number: 2 * number))
    assert numba.njit(lambda small: double(small[0]) + double(3))(np.int8([100])) == 206
    assert double.signatures == [(numba.int64,)]


def test_a_function_that_only_kernels_call_gets_no_machine_code_of_its_own():
    def stand_in(array):
        raise NotImplementedError

    numba_internals.stand_for(stand_in, inner := numba.njit(**numba_internals.LINK_ONLY)(first))
    assert numba.njit(lambda array: stand_in(array) + 1)(np.ones(1)) == 2
    (compiled,) = inner.overloads.values()
    assert not compiled.library.get_pointer_to_function("cpython." + compiled.fndesc.mangled_name)
    assert b"noinline" in b"".join(compiled.library.get_function(compiled.fndesc.mangled_name).attributes)
