import numpy as np
import pytest

from rnad_core import RnadError, storage

FORMAT = storage.Format("sample", 1)


def test_an_array_that_is_not_contiguous_comes_back_whole(tmp_path):
    transposed = np.arange(6, dtype=np.float32).reshape(2, 3).T
    storage.write_bundle(tmp_path / "b", FORMAT, {"note": 1}, {"data": {"x": transposed}})
    bundle = storage.open_bundle(tmp_path / "b", FORMAT)
    assert bundle.fields == {"note": 1}
    np.testing.assert_array_equal(bundle.arrays("data")["x"], transposed)


def test_a_failed_write_leaves_the_old_bundle_and_no_litter(tmp_path):
    storage.write_bundle(tmp_path / "b", FORMAT, {"note": 1}, {})
    with pytest.raises(ValueError, match="JSON"):
        storage.write_bundle(tmp_path / "b", FORMAT, {"note": np.nan}, {"data": {"x": np.ones(2)}})
    assert storage.open_bundle(tmp_path / "b", FORMAT).fields == {"note": 1}
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


def test_one_flipped_bit_is_noticed(tmp_path):
    storage.write_bundle(tmp_path / "b", FORMAT, {}, {"data": {"x": np.zeros(4)}})
    file = tmp_path / "b" / "data.safetensors"
    file.write_bytes(file.read_bytes()[:-1] + b"\x01")
    with pytest.raises(RnadError, match="damaged"):
        storage.open_bundle(tmp_path / "b", FORMAT).arrays("data")


@pytest.mark.parametrize(
    "arrays",
    [{}, {"a/b": np.zeros(3)}, {"a/b": np.zeros(2, int)}, {"a/b": np.zeros(2), "c": np.zeros(1)}],
)
def test_arrays_must_match_the_template(arrays):
    with pytest.raises(RnadError, match="should be"):
        storage.unflatten({"a": {"b": np.zeros(2)}}, arrays)
